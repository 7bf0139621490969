"""Claude Code's models. It has no way to list them, so a public snapshot adds to its aliases."""

import json
import os
import re
import time
import urllib.request
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import trio

from dlgt.protocol.errors import invalid
from dlgt.protocol.replies import Models

SNAPSHOT_URL = (
    "https://raw.githubusercontent.com/combinatrix-ai/claude-models-list/main/models.json"
)
_ALIASES: list[dict[str, Any]] = [
    {"id": "default", "kind": "alias", "recommended": True},
    *({"id": name, "kind": "alias"} for name in ("best", "sonnet", "opus", "haiku")),
]
_CACHE_FILE = "claude-models.json"
_FRESH_SECONDS = 24 * 60 * 60
_MAX_BYTES = 4 * 1024 * 1024
_UNUSABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)


async def list_models(environment: Mapping[str, str], cache: Path) -> Models:
    url = environment.get("DLGT_CLAUDE_MODELS_URL", SNAPSHOT_URL)
    try:
        models = _cached(cache) or await trio.to_thread.run_sync(
            _download, url, environment, cache, abandon_on_cancel=True
        )
    except _UNUSABLE as problem:
        error = {"code": "UNSUPPORTED", "message": f"no usable snapshot: {problem}"}
        return Models(
            harness="claude", source=url, discovery="partial", models=_ALIASES, error=error
        )
    return Models(harness="claude", source=url, discovery="snapshot", models=_ALIASES + models)


def check_effort(model: str, effort: str, cache: Path) -> None:
    """Only a cached snapshot is used, so a launch never waits for the network."""
    for known in _cached(cache):
        if known["id"] == _undated(model) and effort not in known.get("efforts", [effort]):
            supported = ", ".join(known["efforts"]) or "none"
            raise invalid(f"{model} does not support effort {effort}; it supports: {supported}")


def _undated(model: str) -> str:
    return re.sub(r"-\d{8}$", "", model)


def _cached(cache: Path) -> list[dict[str, Any]]:
    file = cache / _CACHE_FILE
    try:
        is_fresh = time.time() - file.stat().st_mtime < _FRESH_SECONDS
        return _parse(file.read_bytes()) if is_fresh else []
    except _UNUSABLE:
        return []


def _download(url: str, environment: Mapping[str, str], cache: Path) -> list[dict[str, Any]]:
    proxy = environment.get("https_proxy") or environment.get("HTTPS_PROXY")
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({"https": proxy} if proxy else {})
    )
    with opener.open(url, timeout=5) as response:
        snapshot = response.read(_MAX_BYTES)
    models = _parse(snapshot)
    cache.mkdir(exist_ok=True)
    temporary = cache / f"{_CACHE_FILE}.{os.urandom(4).hex()}"
    temporary.write_bytes(snapshot)
    temporary.replace(cache / _CACHE_FILE)
    return models


def _parse(snapshot: bytes) -> list[dict[str, Any]]:
    """Entries are as Anthropic's Models API gives them."""
    models: dict[str, dict[str, Any]] = {}
    for entry in json.loads(snapshot)["data"]:
        model = {"id": _undated(entry["id"]), "display_name": entry.get("display_name")}
        if levels := (entry.get("capabilities") or {}).get("effort"):
            supported = (k for k, v in levels.items() if isinstance(v, dict) and v.get("supported"))
            model["efforts"] = list(supported)
        models.setdefault(model["id"], model)
    return list(models.values())
