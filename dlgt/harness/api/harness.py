"""The built-in agent behind the Harness interface."""

import sys
from collections.abc import Mapping
from pathlib import Path

from dlgt.agent.options import parse_options
from dlgt.agent.providers import choose_model, has_key, needed_variables, read_providers
from dlgt.agent.settings import read_settings
from dlgt.core.spec import Spec
from dlgt.harness.acp.worker import AcpWorker
from dlgt.harness.api.dialect import BuiltIn, launch_settings, provider_keys
from dlgt.harness.api.shared import SharedWorker
from dlgt.harness.ids import check_uuid
from dlgt.harness.interface import Harness, Host, OpenWorkplace, Site, Worker
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Ability, Capabilities, Models
from dlgt.protocol.requests import ListModels


class Api(Harness):
    capabilities = Capabilities(
        id="api",
        approvals={
            "auto": "a judge model decides each call that can change something; no sandbox",
            "manual": "each call that can change something waits for an answer",
            "full": "every call runs",
        },
        harness_options=True,
        model_discovery="complete",
        reports_cost=False,
        reports_retries=True,
        abilities=list(Ability),
        is_light=True,
    )

    def __init__(self) -> None:
        self._shared = SharedWorker()

    def executable(self, spec: Spec | None, environment: dict[str, str]) -> str:
        """Nothing needs installing. What a launch can lack is a key, so that is refused here."""
        if spec:
            read_settings(str(spec.cwd), launch_settings(spec, environment))
        return sys.executable

    def check_spec(self, spec: Spec, cache: Path) -> Spec:
        providers = read_providers(spec.config.get("providers", {}))
        if spec.model:
            choose_model(providers, spec.model, spec.effort)
        if judge := parse_options(spec.options).judge:
            choose_model(providers, judge, None)
        return spec

    def check_prompt(self, prompt: str) -> None:
        """Prompts travel as JSON."""

    def check_conversation_id(self, provider_id: str) -> None:
        check_uuid(provider_id)

    def worker(self, site: Site) -> Worker:
        return AcpWorker(site, BuiltIn(site, self._shared))

    def withheld(self, spec: Spec, environment: Mapping[str, str]) -> dict[str, str]:
        return provider_keys(spec, environment)

    async def forget(self, host: Host, provider_id: str) -> None:
        await self._shared.call(host, "session/delete", {"sessionId": provider_id})

    async def models(
        self, request: ListModels, cache: Path, open_workplace: OpenWorkplace
    ) -> Models:
        providers = read_providers(tables := (request.harness_config or {}).get("providers", {}))
        async with open_workplace() as workplace:
            environment = needed_variables(providers, workplace.environment)
            if not any(has_key(provider, environment) for provider in providers.values()):
                hint = "set ANTHROPIC_API_KEY or OPENAI_API_KEY, or configure [providers.NAME]"
                raise DlgtError("LAUNCH_FAILED", "no provider has a key", hint=hint)
            params = {"providers": tables, "environment": environment}
            catalog = await self._shared.call(workplace.host, "_dlgt/models", params)
        failures = "; ".join(f"{name}: {why}" for name, why in sorted(catalog["failures"].items()))
        if failures and not catalog["models"]:
            raise DlgtError("LAUNCH_FAILED", failures)
        return Models(
            harness="api",
            source="providers",
            discovery="partial" if failures else "complete",
            models=catalog["models"],
            error=DlgtError("LAUNCH_FAILED", failures).fields() if failures else None,
        )
