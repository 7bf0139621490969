"""The Harnesses, by name: built in, configured as an ACP command, or added by another package.

Each is imported when it is first asked for, so a daemon pays only for those that it uses.
"""

import functools
import logging
import re
from collections.abc import Callable, Mapping
from typing import Any
lazy from importlib.metadata import EntryPoint, entry_points

from dlgt.harness.interface import Harness
from dlgt.protocol.errors import DlgtError, invalid, nearest
lazy from dlgt.harness.acp.harness import AcpHarness
lazy from dlgt.harness.api.harness import Api
lazy from dlgt.harness.claude.harness import Claude
lazy from dlgt.harness.codex.harness import Codex

ENTRY_POINT_GROUP = "dlgt.harnesses"
ACP_COMMANDS = {
    "grok": ("grok", "agent", "--no-leader", "stdio"),
    "opencode": ("opencode", "acp"),
    "gemini": ("gemini", "--acp"),
}
# Naming a class here would import it.
_BUILT_IN: dict[str, Callable[[], Harness]] = {
    "codex": lambda: Codex(),
    "claude": lambda: Claude(),
    "api": lambda: Api(),
}
# It is the first part of a Session's id, where `internal` stands for a launch.
_NAME = re.compile(r"(?!internal$)[a-z][a-z0-9_-]{0,31}")
_log = logging.getLogger(__name__)


def built_in_harnesses() -> list[Harness]:
    return [find_harness(name, {}) for name in (*_BUILT_IN, *ACP_COMMANDS)]


def all_harnesses(configs: Mapping[str, Mapping[str, Any]]) -> list[Harness]:
    """`configs` is what the config file says of each. A broken package is logged and left out."""
    configured = (name for name, config in configs.items() if "command" in config)
    names = dict.fromkeys((*_BUILT_IN, *ACP_COMMANDS, *configured))
    found = [find_harness(name, configs.get(name, {})) for name in names]
    for name in sorted(_entry_points().keys() - names.keys()):
        try:
            found.append(_added(name))
        except DlgtError as error:
            _log.warning("harness.broken", extra={"reason": error.message})
    return found


def find_harness(name: str, config: Mapping[str, Any]) -> Harness:
    if "command" in config:
        return _acp_agent(name, _checked_command(name, config["command"]))
    if name in _BUILT_IN:
        return _built_in(name)
    if name in ACP_COMMANDS:
        return _acp_agent(name, ACP_COMMANDS[name])
    return _added(name)


def _checked_command(name: str, command: object) -> tuple[str, ...]:
    key = f"harnesses.{name[:80]}.command"
    if name in _BUILT_IN:
        raise invalid(f"{key} is for ACP agents, and {name} is not one; give yours another name")
    if not _NAME.fullmatch(name):
        raise invalid(f"{key}: a name is up to 32 of a-z, 0-9, _ and -, and is not `internal`")
    words = tuple(command) if isinstance(command, list | tuple) else ()
    if not (words and words[0] and all(isinstance(w, str) and "\0" not in w for w in words)):
        raise invalid(f"{key} must be a list of strings: the program, then its arguments")
    if "/" in words[0] and not words[0].startswith(("/", "~/")):
        raise invalid(f"{key} must start with a name on PATH, or a full path")
    return words


@functools.cache
def _built_in(name: str) -> Harness:
    return _BUILT_IN[name]()


@functools.lru_cache(maxsize=64)
def _acp_agent(name: str, command: tuple[str, ...]) -> Harness:
    return AcpHarness(name, command)


def _entry_points() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


@functools.cache
def _added(name: str) -> Harness:
    if name not in (points := _entry_points()):
        known = [*_BUILT_IN, *ACP_COMMANDS, *points]
        raise invalid(f"unknown Harness {name[:80]!r}{nearest(name[:80], known)}")
    try:
        harness: Harness = points[name].load()()
        if harness.capabilities.id != name or not _NAME.fullmatch(name):
            raise ValueError("its capabilities' id must be its name, in a-z, 0-9, _ and -")
    except (Exception, SystemExit) as error:
        message = f"the Harness {name} could not be loaded from {points[name].value}: {error!r}"
        raise DlgtError("LAUNCH_FAILED", message) from None
    return harness
