"""Profiles: named sets of launch options, as each caller sees them."""

from dlgt.config.file import BOUND_TOGETHER, Table, load_config
from dlgt.config.harnesses import NO_CALLER, harness_names
from dlgt.paths import config_path
from dlgt.protocol.errors import DlgtError, invalid, nearest

Profile = Table


def load_profiles(caller: str | None = None, path: str | None = None) -> dict[str, Profile]:
    return profiles_for(load_config(path), caller)


def profiles_for(config: Table, caller: str | None) -> dict[str, Profile]:
    """With the caller's bindings applied, and without those that it excludes."""
    own = settings_of(config, caller)
    return {
        name: _bound(profile, own.get("profiles", {}).get(name, {}))
        for name, profile in config.get("profiles", {}).items()
        if name not in own.get("exclude", ())
    }


def roster_for(config: Table, caller: str | None) -> dict[str, Profile]:
    profiles = profiles_for(config, caller)
    return {name: each for name, each in profiles.items() if each.get("use_when", "").strip()}


def bindings_by_key(config: Table) -> dict[str, Table]:
    """Every table that may choose a Harness, a model and an effort."""
    found = {f"profiles.{name}": each for name, each in config.get("profiles", {}).items()}
    for caller, own in config.get("callers", {}).items():
        found |= {f"callers.{caller}.profiles.{n}": b for n, b in own.get("profiles", {}).items()}
    return found


def settings_of(config: Table, caller: str | None) -> Table:
    if caller is None or caller == NO_CALLER:
        return {}
    if caller not in (known := harness_names(config.get("harnesses", {}), caller)):
        raise invalid(f"unknown caller {caller[:80]!r}{nearest(caller[:80], [*known, NO_CALLER])}")
    settings: Table = config.get("callers", {}).get(caller, {})
    return settings


def _bound(profile: Profile, binding: Table) -> Profile:
    """One vendor's model or effort must not be left with another's Harness."""
    replaced = BOUND_TOGETHER if "harness" in binding else ()
    return {key: value for key, value in profile.items() if key not in replaced} | binding


def find_profile(name: str, caller: str | None = None) -> Profile:
    return _find(load_config(), name, caller, config_path())


def profile_to_launch(name: str, caller: str | None, path: str) -> Profile:
    """A forgotten caller would get, in silence, a review by its own vendor."""
    config = load_config(path)
    profile = _find(config, name, caller, path)
    differing = [
        each
        for each, own in config.get("callers", {}).items()
        if name in own.get("exclude", ()) or "harness" in own.get("profiles", {}).get(name, {})
    ]
    if differing and caller is None:
        message = f"the Profile {name!r} differs by caller ({', '.join(differing)})"
        hint = f"add --caller with the Harness that you are, or --caller {NO_CALLER}"
        raise invalid(message, hint=hint)
    return profile


def _find(config: Table, name: str, caller: str | None, path: str) -> Profile:
    if name in (profiles := profiles_for(config, caller)):
        return profiles[name]
    if name in config.get("profiles", {}):
        raise invalid(f"callers.{caller}.exclude in {path} hides the Profile {name!r}")
    raise DlgtError("NOT_FOUND", f"no Profile {name!r} in {path}{nearest(name, list(profiles))}")


def describe(name: str, profile: Profile) -> Profile:
    """A Profile as it is shown: `env` gives only its names."""
    return {"name": name, **profile} | ({"env": list(profile["env"])} if "env" in profile else {})


def list_profiles(caller: str | None = None, path: str | None = None) -> dict[str, list[Profile]]:
    return {"profiles": [describe(*item) for item in sorted(load_profiles(caller, path).items())]}
