"""The models that Codex's app-server lists."""

from typing import Any

from dlgt.harness.codex.app_server import AppServer


async def list_models(server: AppServer, *, include_hidden: bool) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    page: dict[str, Any] = {"nextCursor": None}
    while page["nextCursor"] or "data" not in page:
        page = await server.call(
            "model/list", includeHidden=include_hidden, cursor=page["nextCursor"]
        )
        found += map(_describe, page["data"])
    return found


def _describe(model: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": model["id"],
        "display_name": model.get("displayName"),
        "description": model.get("description"),
        "default": model.get("isDefault", False),
        "hidden": model.get("hidden", False),
        "default_effort": model.get("defaultReasoningEffort"),
        "efforts": [e["reasoningEffort"] for e in model.get("supportedReasoningEfforts", ())],
        "input_modalities": model.get("inputModalities", []),
        "service_tiers": model.get("serviceTiers", []),
    }
