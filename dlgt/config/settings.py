"""What the config file adds to a request. An edit to it needs no restart of the daemon."""

import os
lazy from typing import Any

from dlgt.config.durations import parse_duration
from dlgt.config.launch import LAUNCHING, PROMPTING
from dlgt.protocol.errors import DlgtError
lazy from dlgt.config.file import load_config

_DISCOVERING = ("model.list", "harness.list")


def with_settings(method: str, params: dict[str, Any], path: str) -> dict[str, Any]:
    """Parameters that are given win."""
    is_plain_send = method == "session.send" and not params.get("resume")
    if method not in LAUNCHING + _DISCOVERING or is_plain_send or not os.path.exists(path):
        return params
    try:
        config, added = load_config(path), {}
    except DlgtError:
        if method in PROMPTING + _DISCOVERING:
            raise
        return params  # a Session's own choices are frozen, so a bad edit must not strand it
    if method in LAUNCHING:
        added["max_awake"] = config.get("max_awake")
    if method in PROMPTING:
        added["max_depth"] = config.get("max_depth")
        for name in ("sleep_after", "replay_window"):
            added[f"{name}_ms"] = parse_duration(str(config.get(name)))
    if method in PROMPTING + _DISCOVERING:
        name = str(params.get("harness") or params.get("session") or "").partition(":")[0]
        added["harness_config"] = _harness_config(config, name)
    if method in _DISCOVERING and not params.get("harness"):
        names = [*config.get("harnesses", {}), "api"]
        added["harness_config"] = {name: _harness_config(config, name) for name in names}
    return {k: v for k, v in added.items() if v not in (None, {})} | {
        k: v for k, v in params.items() if v is not None
    }


def _harness_config(config: dict[str, Any], name: str) -> dict[str, Any]:
    providers = (
        {"providers": config["providers"]} if name == "api" and "providers" in config else {}
    )
    return {**config.get("harnesses", {}).get(name, {}), **providers}
