"""What the Harnesses can do, and which models they offer."""

import contextlib

import trio
from attrs import evolve

from dlgt.config.environment import hide_secrets
from dlgt.daemon import lineage
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.supervisor import first_leaf
from dlgt.harness.interface import Harness, HarnessError, Workplace
from dlgt.harness.registry import all_harnesses, find_harness
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import AllModels, Harnesses, Models
from dlgt.protocol.requests import ListHarnesses, ListModels

_DISCOVERY_SECONDS = 30


async def list_harnesses(runtime: Runtime, request: ListHarnesses) -> Harnesses:
    if not request.harness:
        return Harnesses(
            [harness.capabilities for harness in all_harnesses(request.harness_config)]
        )
    try:
        return Harnesses([find_harness(request.harness, request.harness_config).capabilities])
    except DlgtError as error:
        raise DlgtError("NOT_FOUND", error.message) from None


async def list_models(runtime: Runtime, request: ListModels) -> Models | AllModels:
    if request.harness:
        return await _models_of(
            runtime, find_harness(request.harness, request.harness_config), request
        )
    harnesses = {
        harness.capabilities.id: harness for harness in all_harnesses(request.harness_config)
    }
    found: dict[str, Models] = {}

    async def ask(name: str) -> None:
        try:
            found[name] = await _models_of(
                runtime,
                harnesses[name],
                evolve(request, harness_config=request.harness_config.get(name, {})),
            )
        except DlgtError as error:
            found[name] = Models(
                harness=name,
                source="none",
                discovery="unavailable",
                models=[],
                error=error.fields(),
            )

    async with trio.open_nursery() as tasks:
        for name in harnesses:
            tasks.start_soon(ask, name)
    return AllModels([found[name] for name in harnesses])


async def _models_of(runtime: Runtime, harness: Harness, request: ListModels) -> Models:
    def open_workplace() -> contextlib.AbstractAsyncContextManager[Workplace]:
        executable = harness.executable(None, request.environment)
        lineage.check_executable(executable)
        return runtime.workplaces.open(executable, request.environment)

    try:
        with trio.fail_after(_DISCOVERY_SECONDS):
            return await harness.models(request, runtime.cache, open_workplace)
    except* (HarnessError, trio.TooSlowError) as problems:
        reason = str(first_leaf(problems)) or f"no answer within {_DISCOVERY_SECONDS} s"
    raise DlgtError("LAUNCH_FAILED", hide_secrets(reason, request.environment))
