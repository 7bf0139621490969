"""The pytest plugin."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from dlgt.testing.rig import Rig


@pytest.fixture
def dlgt() -> Iterator["Rig"]:
    """A private daemon, whose `claude` and `codex` are scripted."""
    from dlgt.testing.rig import Rig  # not for test runs that never use it

    with Rig() as rig:
        yield rig
