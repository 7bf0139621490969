"""Reading and checking the config file. The client does that, so it uses no heavy library."""

import tomllib
from typing import Any

from dlgt.config.durations import DURATION, parse_duration
from dlgt.paths import config_path
from dlgt.protocol.errors import invalid, nearest

Table = dict[str, Any]

_TEXT, _SWITCH, _COUNT = "a string", "true or false", "a whole number above 0"
_TEXTS, _TABLE = "a list of strings", "a table of strings"
KEYS = {
    "harness": _TEXT,
    "model": _TEXT,
    "effort": _TEXT,
    "approval": _TEXT,
    "auto_approve": _SWITCH,
    "harness_options": _TEXTS,
    "instructions": _TEXT,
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
_SECTIONS = {
    "profiles": KEYS,
    "harnesses": {"command": _TEXTS},
    "providers": {"base_url": _TEXT, "api_key_env": _TEXT},
}
_APPROVALS = ["auto", "manual", "full"]
_MAX_BYTES = 1024 * 1024


def load_config() -> Table:
    path = config_path()
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ValueError("is larger than 1 MiB")
        _check_document(document := tomllib.loads(content.decode("utf-8-sig")))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise invalid(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise invalid(f"{path}: is not UTF-8; save it in that encoding") from None
    except RecursionError:
        raise invalid(f"{path}: is nested too deeply") from None
    except ValueError as error:
        raise invalid(f"{path}: {error}") from None
    return document


def _check_document(document: Table) -> None:
    _check_keys(document, [*_SECTIONS, *SETTINGS], "")
    _check_values({k: v for k, v in document.items() if k in SETTINGS}, SETTINGS, "")
    for section, kinds in _SECTIONS.items():
        for name, entry in _table(document.get(section, {}), section).items():
            _check_values(_table(entry, f"{section}.{name}"), kinds, f"{section}.{name}.")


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
            return kind == _TABLE and all(isinstance(item, str) for item in value.values())
    return False
