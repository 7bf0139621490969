"""The Harnesses, by name."""

from collections.abc import Mapping
from typing import Any

from dlgt.harness.claude.harness import Claude
from dlgt.harness.codex.harness import Codex
from dlgt.harness.interface import Harness
from dlgt.protocol.errors import invalid, nearest

_BUILT_IN: tuple[Harness, ...] = (Codex(), Claude())
_BY_NAME = {harness.capabilities.id: harness for harness in _BUILT_IN}


def all_harnesses(configs: Mapping[str, Mapping[str, Any]]) -> list[Harness]:
    return list(_BUILT_IN)


def find_harness(name: str, config: Mapping[str, Any]) -> Harness:
    if name not in _BY_NAME:
        raise invalid(f"unknown Harness {name[:80]!r}{nearest(name[:80], list(_BY_NAME))}")
    return _BY_NAME[name]
