"""The config file and its Profiles. It is read by the client, so it uses no heavy library."""

import os
import tomllib
from typing import Any

from dlgt.config.environment import EnvironmentChoices
from dlgt.protocol.errors import DlgtError, invalid, nearest

Profile = dict[str, Any]

_TEXT, _SWITCH, _TEXTS, _TABLE = (
    "a string",
    "true or false",
    "a list of strings",
    "a table of strings",
)
KEYS = {
    "harness": _TEXT,
    "model": _TEXT,
    "effort": _TEXT,
    "approval": _TEXT,
    "auto_approve": _SWITCH,
    "harness_options": _TEXTS,
    "clean_env": _SWITCH,
    "pass_env": _TEXTS,
    "env": _TABLE,
    "unset_env": _TEXTS,
}
_APPROVALS = ["auto", "manual", "full"]
_MAX_BYTES = 1024 * 1024


def config_path() -> str:
    directory = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    path = os.environ.get("DLGT_CONFIG") or os.path.join(directory, "dlgt", "config.toml")
    return os.path.expanduser(path)


def load_profiles() -> dict[str, Profile]:
    path = config_path()
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ValueError("is larger than 1 MiB")
        document = tomllib.loads(content.decode("utf-8-sig"))
        _check_keys(document, ["profiles"], "")
        profiles = _table(document.get("profiles", {}), "profiles")
        for name, profile in profiles.items():
            _check_profile(_table(profile, f"profiles.{name}"), f"profiles.{name}.")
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
    return profiles


def find_profile(name: str) -> Profile:
    profiles = load_profiles()
    if name not in profiles:
        message = f"no Profile {name!r} in {config_path()}{nearest(name, list(profiles))}"
        raise DlgtError("NOT_FOUND", message)
    return profiles[name]


def environment_choices(profile: Profile) -> EnvironmentChoices:
    return EnvironmentChoices(
        profile.get("clean_env", False),
        profile.get("pass_env", []),
        profile.get("env", {}),
        profile.get("unset_env", []),
    )


def describe(name: str, profile: Profile) -> Profile:
    """A Profile as it is shown: `env` gives only its names."""
    return {"name": name, **profile} | ({"env": list(profile["env"])} if "env" in profile else {})


def list_profiles() -> dict[str, list[Profile]]:
    return {"profiles": [describe(*item) for item in sorted(load_profiles().items())]}


def _table(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{place} must be a table")
    return value


def _check_keys(table: dict[str, Any], known: list[str], prefix: str) -> None:
    for key in table:
        if key not in known:
            raise ValueError(f"unknown key {prefix}{key}{nearest(key, known)}")


def _check_profile(profile: Profile, prefix: str) -> None:
    _check_keys(profile, list(KEYS), prefix)
    for key, value in profile.items():
        if _kind_of(value) != KEYS[key]:
            raise ValueError(f"{prefix}{key} must be {KEYS[key]}")
    if (approval := profile.get("approval", "auto")) not in _APPROVALS:
        raise ValueError(f"{prefix}approval cannot be {approval!r}{nearest(approval, _APPROVALS)}")
    if "approval" in profile and profile.get("auto_approve") == (approval == "manual"):
        raise ValueError(f"{prefix}approval contradicts {prefix}auto_approve; keep one of them")


def _kind_of(value: object) -> str | None:
    match value:
        case str():
            return _TEXT
        case bool():
            return _SWITCH
        case list() if all(isinstance(item, str) for item in value):
            return _TEXTS
        case dict() if all(isinstance(item, str) for item in value.values()):
            return _TABLE
    return None
