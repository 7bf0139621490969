"""Claude Code behind the Harness interface."""

import re
from pathlib import Path

from attrs import evolve

from dlgt.core.spec import Spec
from dlgt.harness.claude import catalog
from dlgt.harness.claude.launch import approval_of, check_options
from dlgt.harness.claude.worker import ClaudeWorker
from dlgt.harness.ids import check_uuid
from dlgt.harness.interface import Harness, OpenWorkplace, Site, Worker
from dlgt.protocol.errors import invalid
from dlgt.protocol.replies import Ability, Capabilities, Models
from dlgt.protocol.requests import ListModels
from dlgt.protocol.text import describe


class Claude(Harness):
    capabilities = Capabilities(
        id="claude",
        approvals={
            "auto": "its auto mode: a classifier judges risky calls",
            "manual": "it asks",
            "full": "bypass mode",
        },
        harness_options=True,
        model_discovery="snapshot",
        reports_cost=True,
        reports_retries=False,
        abilities=[a for a in Ability if a not in (Ability.FORK_AT, Ability.TURN_MODEL)],
    )

    def check_spec(self, spec: Spec, cache: Path) -> Spec:
        check_options(spec.options)
        if spec.effort:
            catalog.check_effort(spec.model or "default", spec.effort, cache)
        return evolve(spec, approval=approval_of(spec))

    def check_prompt(self, prompt: str) -> None:
        if found := re.search("[\u2028\u2029]", prompt):
            raise invalid(f"prompt holds {describe(found)}, which Claude Code would replace")

    def check_conversation_id(self, provider_id: str) -> None:
        check_uuid(provider_id)

    def worker(self, site: Site) -> Worker:
        return ClaudeWorker(site)

    async def models(
        self, request: ListModels, cache: Path, open_workplace: OpenWorkplace
    ) -> Models:
        return await catalog.list_models(request.environment, cache)
