"""What the Harnesses can do, and which models they offer."""

import contextlib

import trio

from dlgt.config.environment import find_executable, hide_secrets
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.supervisor import first_leaf
from dlgt.harness.interface import Harness, HarnessError, Workplace
from dlgt.harness.registry import HARNESSES, find_harness
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import AllModels, Harnesses, Models
from dlgt.protocol.requests import ListHarnesses, ListModels

_DISCOVERY_SECONDS = 30


async def list_harnesses(runtime: Runtime, request: ListHarnesses) -> Harnesses:
    chosen = [find_harness(request.harness, "NOT_FOUND")] if request.harness else HARNESSES.values()
    return Harnesses([harness.capabilities for harness in chosen])


async def list_models(runtime: Runtime, request: ListModels) -> Models | AllModels:
    if request.harness:
        return await _models_of(runtime, find_harness(request.harness), request)
    found: dict[str, Models] = {}

    async def ask(name: str) -> None:
        try:
            found[name] = await _models_of(runtime, HARNESSES[name], request)
        except DlgtError as error:
            found[name] = Models(
                harness=name,
                source="none",
                discovery="unavailable",
                models=[],
                error=error.fields(),
            )

    async with trio.open_nursery() as tasks:
        for name in HARNESSES:
            tasks.start_soon(ask, name)
    return AllModels([found[name] for name in HARNESSES])


async def _models_of(runtime: Runtime, harness: Harness, request: ListModels) -> Models:
    def open_workplace() -> contextlib.AbstractAsyncContextManager[Workplace]:
        executable = find_executable(harness.capabilities.id, request.environment)
        return runtime.workplaces.open(executable, request.environment)

    try:
        with trio.fail_after(_DISCOVERY_SECONDS):
            return await harness.models(request, runtime.cache, open_workplace)
    except* (HarnessError, trio.TooSlowError) as problems:
        reason = str(first_leaf(problems)) or f"no answer within {_DISCOVERY_SECONDS} s"
    raise DlgtError("LAUNCH_FAILED", hide_secrets(reason, request.environment))
