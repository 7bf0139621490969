"""Claude Code's models. It has no way to list them, so a public snapshot adds to its aliases."""

import contextlib
import json
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
lazy import http.client  # most daemons never download, and these three would cost them memory
lazy import ssl
lazy import urllib.request

import trio

from dlgt.protocol.efforts import refusal_of_effort
from dlgt.protocol.errors import invalid
from dlgt.protocol.replies import Models

SNAPSHOT_URL = (
    "https://raw.githubusercontent.com/combinatrix-ai/claude-models-list/main/models.json"
)
_ALIASES: list[dict[str, Any]] = [
    {"id": "default", "kind": "alias", "recommended": True},
    *({"id": name, "kind": "alias"} for name in ("best", "sonnet", "opus", "haiku")),
]
_EFFORTS = ["low", "medium", "high", "xhigh", "max"]
_CACHE_FILE = "claude-models.json"
_FRESH_SECONDS = 24 * 60 * 60
_DOWNLOAD_SECONDS = 5
_MAX_BYTES = 4 * 1024 * 1024
_UNUSABLE = (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError)

Catalog = list[dict[str, Any]]


async def list_models(environment: Mapping[str, str], cache: Path) -> Models:
    url = environment.get("DLGT_CLAUDE_MODELS_URL") or SNAPSHOT_URL
    try:
        with trio.fail_after(_DOWNLOAD_SECONDS):
            models = await trio.to_thread.run_sync(
                _snapshot, url, environment, cache, abandon_on_cancel=True
            )
    except (trio.TooSlowError, *_UNUSABLE) as problem:
        reason = str(problem) or f"no answer within {_DOWNLOAD_SECONDS} s"
        error = {"code": "UNSUPPORTED", "message": f"no usable snapshot: {reason}"}
        return Models(
            harness="claude", source=url, discovery="partial", models=_ALIASES, error=error
        )
    return Models(harness="claude", source=url, discovery="snapshot", models=_ALIASES + models)


def check_effort(model: str, effort: str, cache: Path) -> None:
    """Only a cached snapshot is used, so a launch never waits for the network."""
    # Claude Code 2.1.358 drops an effort that it does not know, and goes on.
    efforts = {alias["id"]: _EFFORTS for alias in _ALIASES}
    efforts |= {known["id"]: known["efforts"] for known in _cached(cache)[1] if "efforts" in known}
    if reason := refusal_of_effort(model, effort, efforts.get(_undated(model))):
        raise invalid(reason)


def _undated(model: str) -> str:
    return re.sub(r"-\d{8}$", "", model)


def _snapshot(url: str, environment: Mapping[str, str], cache: Path) -> Catalog:
    source, models = _cached(cache)
    if source == url:
        return models
    entries = json.loads(_download(url, environment))["data"]
    models = _parse(entries)
    with contextlib.suppress(OSError):  # the answer is good without a cache
        cache.mkdir(exist_ok=True)
        temporary = cache / f"{_CACHE_FILE}.{os.urandom(4).hex()}"
        temporary.write_text(json.dumps({"source": url, "data": entries}))
        temporary.replace(cache / _CACHE_FILE)
    return models


def _cached(cache: Path) -> tuple[str | None, Catalog]:
    """The snapshot's URL and its models, if it is fresh."""
    file = cache / _CACHE_FILE
    with contextlib.suppress(*_UNUSABLE):
        if time.time() - file.stat().st_mtime < _FRESH_SECONDS:
            kept = json.loads(file.read_bytes())
            return kept["source"], _parse(kept["data"])
    return None, []


def _download(url: str, environment: Mapping[str, str]) -> bytes:
    """With the caller's proxy and certificates, which the daemon's own environment may lack."""
    proxy = environment.get("https_proxy") or environment.get("HTTPS_PROXY")
    trust = ssl.create_default_context(cafile=environment.get("SSL_CERT_FILE"))
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({"https": proxy} if proxy else {}),
        urllib.request.HTTPSHandler(context=trust),
    )
    try:
        with opener.open(url, timeout=_DOWNLOAD_SECONDS) as response:
            return bytes(response.read(_MAX_BYTES))
    except http.client.HTTPException as error:
        raise OSError(type(error).__name__) from None  # its text can quote a proxy's password


def _parse(entries: Any) -> Catalog:
    """Entries are as Anthropic's Models API gives them."""
    models: dict[str, dict[str, Any]] = {}
    for entry in entries:
        model = {"id": _undated(entry["id"]), "display_name": entry.get("display_name")}
        if levels := (entry.get("capabilities") or {}).get("effort"):
            supported = (k for k, v in levels.items() if isinstance(v, dict) and v.get("supported"))
            model["efforts"] = list(supported)
        models.setdefault(model["id"], model)
    if not models:
        raise ValueError("it lists no model")
    return list(models.values())
