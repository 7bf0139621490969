"""The Harnesses, by name."""

from dlgt.harness.claude.harness import Claude
from dlgt.harness.codex.harness import Codex
from dlgt.harness.interface import Harness
from dlgt.protocol.errors import DlgtError, nearest

_BUILT_IN: tuple[Harness, ...] = (Codex(), Claude())
HARNESSES = {harness.capabilities.id: harness for harness in _BUILT_IN}


def find_harness(name: str, code: str = "INVALID_ARGUMENT") -> Harness:
    if name not in HARNESSES:
        raise DlgtError(code, f"unknown Harness {name[:80]!r}{nearest(name[:80], list(HARNESSES))}")
    return HARNESSES[name]
