"""The daemon's parts in this process, with no Harness running, for tests on a virtual clock."""

from pathlib import Path

import pytest

from dlgt.core.inputs import Ready
from dlgt.daemon.runtime import Runtime
from dlgt.harness.interface import Spec
from dlgt.harness.registry import HARNESSES
from dlgt.paths import Paths


@pytest.fixture
def runtime(tmp_path):
    return Runtime(Paths(str(tmp_path)), workplaces=None, tasks=None)


@pytest.fixture
def open_session(runtime):
    def open_session(provider_id="first"):
        session = runtime.sessions.add(HARNESSES["claude"], Spec(title="t", cwd=Path("/")), None)
        session.identify(provider_id, None)
        session.apply(Ready())
        return session

    return open_session
