"""The models of every provider that can be called."""

from collections.abc import Mapping
from typing import Any

import trio

from dlgt.agent.calls import list_models
from dlgt.agent.clients import Clients
from dlgt.agent.entries import Json
from dlgt.agent.providers import Provider, find_endpoint, has_key, read_providers
from dlgt.agent.wire.exchange import Fault
from dlgt.protocol.errors import DlgtError


async def read_catalog(
    clients: Clients, tables: Mapping[str, Any], environment: Mapping[str, str]
) -> Json:
    """A provider that fails is named under `failures`, and hides no other."""
    usable = [p for p in read_providers(tables).values() if has_key(p, environment)]
    found: dict[str, list[Json]] = {provider.name: [] for provider in usable}
    failures: dict[str, str] = {}

    async def ask(provider: Provider) -> None:
        try:
            listed = await list_models(clients, find_endpoint(provider, environment))
            found[provider.name] = [_describe(provider, model) for model in listed]
        except (Fault, DlgtError) as error:
            failures[provider.name] = str(error)

    async with trio.open_nursery() as tasks:
        for provider in usable:
            tasks.start_soon(ask, provider)
    return {"models": [m for models in found.values() for m in models], "failures": failures}


def _describe(provider: Provider, model: Json) -> Json:
    return {
        "id": f"{provider.name}/{model['id']}",
        "display_name": model.get("display_name"),
        "context_tokens": model.get("max_input_tokens") or model.get("max_model_len"),
    }
