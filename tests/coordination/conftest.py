from tests.cli.conftest import harness, rig, shared

__all__ = ["harness", "rig", "shared"]
