"""The real CLIs, which must be on PATH."""

import shutil

import pytest

from dlgt.testing.rig import Rig


@pytest.fixture
def real():
    for name in ("claude", "codex"):
        assert shutil.which(name), f"{name} is not on PATH; `./dev test` installs it"
    with Rig(real=True) as rig:
        yield rig


@pytest.fixture(params=["claude", "codex"])
def harness(request):
    return request.param
