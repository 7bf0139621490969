from tests.cli.conftest import rig  # noqa: F401
