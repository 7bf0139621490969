import pytest

from tests.cli.checked_rig import CheckedRig


@pytest.fixture
def rig():
    """For a test that needs the daemon to itself."""
    with CheckedRig() as rig:
        yield rig


@pytest.fixture(scope="module")
def shared():
    """For tests that look only at Sessions of their own."""
    with CheckedRig() as rig:
        yield rig


@pytest.fixture(params=["claude", "codex"])
def harness(request):
    return request.param
