"""The pytest plugin."""

from collections.abc import Iterator

import pytest

lazy from dlgt.testing.rig import Rig  # not for test runs that never use it


@pytest.fixture
def dlgt() -> Iterator[Rig]:
    """A private daemon, whose `claude` and `codex` are scripted."""
    with Rig() as rig:
        yield rig
