"""Profiles: named sets of launch options."""

from typing import Any

from dlgt.config.environment import EnvironmentChoices
from dlgt.config.file import load_config
from dlgt.paths import config_path
from dlgt.protocol.errors import DlgtError, nearest

Profile = dict[str, Any]


def load_profiles() -> dict[str, Profile]:
    profiles: dict[str, Profile] = load_config().get("profiles", {})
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
