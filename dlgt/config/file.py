"""Reading and checking the config file. The client does that, so it uses no heavy library."""

import re
import tomllib
import unicodedata
from typing import Any

from dlgt.config.durations import DURATION, parse_duration
from dlgt.config.harnesses import harness_names
from dlgt.paths import config_path
from dlgt.protocol.errors import invalid, nearest

Table = dict[str, Any]

_TEXT, _SWITCH, _COUNT = "a string", "true or false", "a whole number above 0"
_TEXTS, _TABLE = "a list of strings", "a table of strings"
_BINDINGS = "a table of bindings"
KEYS = {
    "harness": _TEXT,
    "model": _TEXT,
    "effort": _TEXT,
    "approval": _TEXT,
    "auto_approve": _SWITCH,
    "harness_options": _TEXTS,
    "instructions": _TEXT,
    "use_when": _TEXT,
    "dont_use_when": _TEXT,
    "clean_env": _SWITCH,
    "pass_env": _TEXTS,
    "env": _TABLE,
    "unset_env": _TEXTS,
}
SETTINGS = {
    "sleep_after": DURATION,
    "replay_window": DURATION,
    "max_awake": _COUNT,
    "max_depth": _COUNT,
}
BOUND_TOGETHER = ("harness", "model", "effort")
_BINDING_KEYS = dict.fromkeys((*BOUND_TOGETHER, "use_when", "dont_use_when"), _TEXT)
SECTIONS = {
    "profiles": KEYS,
    "callers": {"profiles": _BINDINGS, "exclude": _TEXTS, "prepend": _TEXT, "append": _TEXT},
    "harnesses": {"command": _TEXTS},
    "providers": {"base_url": _TEXT, "api_key_env": _TEXT, "context_tokens": _COUNT},
}
_APPROVALS = ["auto", "manual", "full"]
_MAX_MIB = 1


def load_config(path: str | None = None) -> Table:
    path = path or config_path()
    return parse_config(read_text(path) or "", path)


def parse_config(text: str, path: str) -> Table:
    try:
        _check_document(document := tomllib.loads(text.removeprefix("\ufeff")))
    except RecursionError:
        raise invalid(f"{path}: is nested too deeply") from None
    except ValueError as error:
        raise invalid(f"{path}: {error}{_look_alike(text, str(error))}") from None
    return document


def _look_alike(text: str, message: str) -> str:
    """A curly quote or a no-break space, pasted from a page, is hard to see for what it is."""
    if not (place := re.search(r"\(at line (\d+), column (\d+)\)$", message)):
        return ""
    line = text.removeprefix("\ufeff").split("\n")[int(place[1]) - 1]
    character = line[int(place[2]) - 1 :][:1]
    return "" if character.isascii() else f": that is {unicodedata.name(character, 'not ASCII')}"


def read_bytes(path: str, max_mib: int = _MAX_MIB) -> bytes | None:
    """None if there is no such file."""
    try:
        with open(path, "rb") as file:
            content = file.read(max_mib * 2**20 + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise invalid(f"{path}: {error.strerror}") from None
    if len(content) > max_mib * 2**20:
        raise invalid(f"{path}: is larger than {max_mib} MiB")
    return content


def read_text(path: str) -> str | None:
    """A user's file as it is, with its line ends and byte-order mark."""
    if (content := read_bytes(path)) is None:
        return None
    try:
        if b"\0" not in content[:2]:  # or it is UTF-16 with no mark, which would decode
            return content.decode()
    except UnicodeDecodeError:
        pass
    raise invalid(f"{path}: is not UTF-8; save it in that encoding")


def _check_document(document: Table) -> None:
    _check_keys(document, [*SECTIONS, *SETTINGS], "")
    _check_values({k: v for k, v in document.items() if k in SETTINGS}, SETTINGS, "")
    for section, kinds in SECTIONS.items():
        for name, entry in _table(document.get(section, {}), section).items():
            _check_values(_table(entry, f"{section}.{name}"), kinds, f"{section}.{name}.")
    for name, profile in document.get("profiles", {}).items():
        if "harness" in profile:
            _check_harness(document, profile["harness"], f"profiles.{name}.harness")
    for name, caller in document.get("callers", {}).items():
        _check_harness(document, name, f"callers.{name}")
        _check_caller(document, caller, f"callers.{name}")


def _check_caller(document: Table, caller: Table, place: str) -> None:
    profiles = list(document.get("profiles", {}))
    for name in (excluded := caller.get("exclude", [])):
        if name not in profiles:
            raise ValueError(f"{place}.exclude names no Profile: {name!r}{nearest(name, profiles)}")
    for name, binding in caller.get("profiles", {}).items():
        key = f"{place}.profiles.{name}"
        _check_values(_table(binding, key), _BINDING_KEYS, f"{key}.")
        if name not in profiles:
            raise ValueError(f"{key} names no Profile{nearest(name, profiles)}")
        if name in excluded:
            raise ValueError(f"{key} binds a Profile that {place}.exclude hides; drop one of them")
        if "harness" in binding:
            _check_harness(document, binding["harness"], f"{key}.harness")
        elif binding.keys() & BOUND_TOGETHER:
            raise ValueError(f"{key}.harness is needed: it goes together with model and effort")


def _check_harness(document: Table, name: str, key: str) -> None:
    if name not in (known := harness_names(document.get("harnesses", {}), name)):
        raise ValueError(f"{key} names an unknown Harness, {name!r}{nearest(name, known)}")


def _table(value: object, place: str) -> Table:
    if not isinstance(value, dict):
        raise ValueError(f"{place} must be a table")
    return value


def _check_keys(table: Table, known: list[str], prefix: str) -> None:
    for key in table:
        if key not in known:
            raise ValueError(f"unknown key {prefix}{key}{nearest(key, known)}")


def _check_values(table: Table, kinds: dict[str, str], prefix: str) -> None:
    _check_keys(table, list(kinds), prefix)
    for key, value in table.items():
        if not _is_of_kind(value, kinds[key]):
            raise ValueError(f"{prefix}{key} must be {kinds[key]}")
    if (approval := table.get("approval", "auto")) not in _APPROVALS:
        raise ValueError(f"{prefix}approval cannot be {approval!r}{nearest(approval, _APPROVALS)}")
    if "approval" in table and table.get("auto_approve") is (approval == "manual"):
        raise ValueError(f"{prefix}approval contradicts {prefix}auto_approve")


def _is_of_kind(value: object, kind: str) -> bool:
    match value:
        case bool():
            return kind == _SWITCH
        case str() | int() if kind == DURATION:
            return parse_duration(str(value)) is not None
        case str():
            return kind == _TEXT
        case int():
            return kind == _COUNT and value > 0
        case list():
            return kind == _TEXTS and all(isinstance(item, str) for item in value)
        case dict():
            is_flat = all(isinstance(item, str) for item in value.values())
            return kind == _BINDINGS or (kind == _TABLE and is_flat)
    return False
