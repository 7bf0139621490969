"""Bringing a config's defaults up to date: a three-way merge, which the user's changes win."""

import copy
from collections.abc import Iterator

from dlgt.config.file import BOUND_TOGETHER, Table

_WORDS = ("use_when", "dont_use_when", "instructions")


def synced(config: Table, old: Table, new: Table) -> tuple[Table, list[str], Table]:
    """`old` are the defaults that `config` was last given.

    Returns the config, the places where the user's values stay, and the next call's `old`.
    """
    merged, given, kept = copy.deepcopy(config), copy.deepcopy(old), []
    for name, profile in new.get("profiles", {}).items():
        ours, earlier = (each.get("profiles", {}).get(name) for each in (config, old))
        if earlier is not None or ours is None:
            _adopt(given, name, new)
        if ours is None and earlier is None:
            _adopt(merged, name, new)
        elif ours is None or earlier is None:  # they have deleted ours, or written their own
            kept += [f"profiles.{name}"] * (ours != profile)
        else:
            for key in _WORDS:
                if ours.get(key) == earlier.get(key):
                    _assign(merged["profiles"][name], {key: profile.get(key)})
                elif ours.get(key) != profile.get(key):
                    kept.append(f"profiles.{name}.{key}")
            if _routing(config, name) == _routing(old, name):
                _route(merged, name, _routing(new, name))
            elif _routing(config, name) != _routing(new, name):
                kept.append(f"profiles.{name}: harness, model, effort and callers")
    return merged, kept, given


def _adopt(config: Table, name: str, defaults: Table) -> None:
    config.setdefault("profiles", {})[name] = dict(defaults["profiles"][name])
    _route(config, name, _routing(defaults, name))


def _routing(config: Table, name: str) -> Table:
    """Who runs the Profile, by caller ("" for any other); None where it is excluded.

    It changes as a whole: half of the user's and half of ours could have a vendor review itself.
    """
    routing: Table = {"": _binding(config["profiles"][name])}
    for caller, own in config.get("callers", {}).items():
        if name in own.get("exclude", ()):
            routing[caller] = None
        elif binding := own.get("profiles", {}).get(name):
            routing[caller] = binding
    return routing


def _binding(table: Table) -> Table:
    return {key: table.get(key) for key in BOUND_TOGETHER}


def _route(config: Table, name: str, routing: Table) -> None:
    before = _routing(config, name)
    _assign(config["profiles"][name], routing[""])
    for caller in sorted({*before, *routing} - {""}):
        if before.get(caller, {}) == (binding := routing.get(caller, {})):
            continue
        own = config.setdefault("callers", {}).setdefault(caller, {})
        bindings = own.get("profiles", {})
        _assign(bindings, {name: binding or None})
        excluded = [each for each in own.get("exclude", ()) if each != name]
        excluded += [name] * (binding is None)
        _assign(own, {"profiles": bindings or None, "exclude": excluded or None})


def _assign(table: Table, values: Table) -> None:
    for key, value in values.items():
        table.pop(key, None) if value is None else table.update({key: value})


def differences(before: Table, after: Table, prefix: str = "") -> Iterator[Table]:
    for key in before | after:
        was, now = before.get(key), after.get(key)
        if isinstance(was, dict) or isinstance(now, dict):
            yield from differences(was or {}, now or {}, f"{prefix}{key}.")
        elif was != now:
            yield {"key": f"{prefix}{key}", "from": was, "to": now}
