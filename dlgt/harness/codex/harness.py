"""Codex behind the Harness interface."""

from pathlib import Path

import trio

from dlgt.core.spec import Spec
from dlgt.harness.codex.app_server import AppServer
from dlgt.harness.codex.models import list_models
from dlgt.harness.codex.worker import CodexWorker
from dlgt.harness.ids import check_uuid
from dlgt.harness.interface import Harness, OpenWorkplace, Site, Worker
from dlgt.protocol.errors import invalid
from dlgt.protocol.replies import Ability, Capabilities, Models
from dlgt.protocol.requests import ListModels


class Codex(Harness):
    capabilities = Capabilities(
        id="codex",
        approvals={
            "auto": "workspace sandbox with network; its automatic reviewer judges escalations",
            "manual": "workspace sandbox; escalations ask",
            "full": "no sandbox and no approvals",
        },
        harness_options=False,
        model_discovery="complete",
        reports_cost=False,
        reports_retries=True,
        abilities=[a for a in Ability if a not in (Ability.FORK_AT, Ability.TURN_MODEL)],
    )

    def __init__(self) -> None:
        self._working_sandboxes: set[str] = set()

    def check_spec(self, spec: Spec, cache: Path) -> Spec:
        if spec.options:
            raise invalid("Codex takes no Harness options")
        return spec

    def check_prompt(self, prompt: str) -> None:
        """Prompts travel as JSON, so Codex changes nothing."""

    def check_conversation_id(self, provider_id: str) -> None:
        check_uuid(provider_id)

    def worker(self, site: Site) -> Worker:
        return CodexWorker(site, self._working_sandboxes)

    async def models(
        self, request: ListModels, cache: Path, open_workplace: OpenWorkplace
    ) -> Models:
        async with open_workplace() as workplace, trio.open_nursery() as tasks:
            workplace.processes.allow_clean_exit()
            server = AppServer(workplace, workplace.directory, lambda message: None)
            await tasks.start(server.run)
            found = await list_models(server, include_hidden=request.include_hidden)
            tasks.cancel_scope.cancel()
        return Models(harness="codex", source="app-server", discovery="complete", models=found)
