"""From a caller's options to a launch's parameters: the Profile, the directory, the environment.

The command line and the Python API both come through here, so it imports little.
"""

import os
lazy from typing import Any

from dlgt.config.environment import EnvironmentChoices, compose, snapshot
from dlgt.paths import Paths, current_directory
from dlgt.protocol.errors import invalid
lazy from dlgt.config.profiles import profile_to_launch

type Options = dict[str, Any]

PROMPTING = ("session.create", "session.send", "session.run")
LAUNCHING = (*PROMPTING, "session.restart", "session.fork")
_ENVIRONMENT_KEYS = ("clean_env", "pass_env", "env", "unset_env")


def expand(method: str, options: Options, paths: Paths) -> Options:
    """`options` are the method's parameters, with `caller` and a Profile's keys for variables."""
    if method == "model.list":
        return {"environment": snapshot(paths.environment), **options}
    if method not in LAUNCHING:
        return options
    params = {name: value for name, value in options.items() if value is not None}
    if method == "session.send" and not params.get("resume"):
        if given := [key for key in _ENVIRONMENT_KEYS if key in params]:
            raise invalid(f"{given[0]} is accepted only with resume")
        return params
    _check_kinds(params)
    profile = _profile(params, params.pop("caller", None), paths)
    layers = [_environment_choices(profile), _environment_choices(params)]
    params = {name: value for name, value in params.items() if name not in _ENVIRONMENT_KEYS}
    params["environment"] = compose(snapshot(paths.environment), layers)
    if "cwd" in params:
        params["cwd"] = _directory(params["cwd"])
    elif method in PROMPTING:
        params["caller_cwd"] = current_directory()
    return _over(profile, params) if method in PROMPTING else params


def _check_kinds(params: Options) -> None:
    """The daemon checks the rest, but these are used before it sees them."""
    for name in ("pass_env", "unset_env", "harness_options"):
        if not isinstance(params.get(name, ()), list | tuple):
            raise invalid(f"{name} must be a list of strings")
    for name in ("cwd", "profile", "caller", "instructions"):
        if not isinstance(params.get(name, ""), str):
            raise invalid(f"{name} must be a string")
    if not hasattr(params.get("env", {}), "items"):
        raise invalid("env must map names to strings")


def _profile(params: Options, caller: str | None, paths: Paths) -> Options:
    if "profile" not in params:
        return {}
    if "session" in params:
        raise invalid("a Profile is for a new Session")
    return profile_to_launch(params["profile"], caller, paths.config)


def _environment_choices(options: Options) -> EnvironmentChoices:
    return EnvironmentChoices(
        options.get("clean_env", False),
        options.get("pass_env", []),
        options.get("env", {}),
        options.get("unset_env", []),
    )


def _directory(cwd: str) -> str:
    if not os.path.isdir(cwd):
        raise invalid(f"cwd {cwd[:500]!r} does not exist, or is not a directory")
    return os.path.realpath(cwd if os.path.isabs(cwd) else f"{current_directory()}/{cwd}")


def _over(profile: Options, params: Options) -> Options:
    """An option beats the Profile, but Harness options and instructions add to its own."""
    inherited = ["harness", "model", "effort"]
    if "approval" not in params and "auto_approve" not in params:
        inherited += ["approval", "auto_approve"]
    merged = {key: profile[key] for key in inherited if key in profile} | params
    merged["harness_options"] = [
        option for layer in (profile, params) for option in layer.get("harness_options", ())
    ]
    parts = (layer.get("instructions", "").strip() for layer in (profile, params))
    merged["instructions"] = "\n\n".join(filter(None, parts)) or None
    return merged
