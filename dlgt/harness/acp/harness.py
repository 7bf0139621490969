"""An ACP agent behind the Harness interface."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import trio

from dlgt.config.environment import find_executable
from dlgt.core.spec import Spec
from dlgt.harness.acp.dialect import Dialect
from dlgt.harness.acp.gemini import Gemini
from dlgt.harness.acp.grok import Grok
from dlgt.harness.acp.messages import describe, is_plain_id
from dlgt.harness.acp.opencode import Opencode
from dlgt.harness.acp.worker import AcpWorker
from dlgt.harness.interface import Harness, OpenWorkplace, Site, Worker, Workplace
from dlgt.jsonrpc import RpcError
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Capabilities, Models
from dlgt.protocol.requests import ListModels

# By the name of the program, or of its package.
_DIALECTS: dict[str, type[Dialect]] = {
    "grok": Grok,
    "opencode": Opencode,
    "opencode-ai": Opencode,
    "gemini": Gemini,
    "gemini-cli": Gemini,
}


def _dialect_of(name: str, command: Sequence[str]) -> type[Dialect]:
    """A known agent keeps its safeguards under any name, and behind `npx` or the like."""
    words = [name]
    for word in command:
        if word.startswith("-") and len(word) > 2 and word not in ("--yes", "--bun"):
            break  # what follows may be an option's value, such as a model's name
        words.append(os.path.basename(word).partition("@")[0])
    return next((_DIALECTS[word] for word in words if word in _DIALECTS), Dialect)


class AcpHarness(Harness):
    def __init__(
        self, name: str, command: Sequence[str], dialect: type[Dialect] | None = None
    ) -> None:
        self._name = name
        self._program, *self._arguments = command
        self._dialect = dialect = dialect or _dialect_of(name, command)
        self.capabilities = Capabilities(
            id=name,
            approvals=dialect.approvals,
            harness_options=False,
            model_discovery="complete",
            reports_cost=dialect.reports_cost,
            reports_retries=dialect.reports_retries,
            abilities=list(dialect.abilities),
        )

    def executable(self, spec: Spec | None, environment: dict[str, str]) -> str:
        if self._program == self._name:
            return find_executable(self._name, environment)
        program = self._program
        if program.startswith("~/"):
            program = environment.get("HOME", "~") + program[1:]
        if found := shutil.which(program, path=environment.get("PATH", os.defpath)):
            return os.path.abspath(found)
        message = f"{self._program} is not an executable on the launch environment's PATH"
        raise DlgtError("LAUNCH_FAILED", message, hint=f"check harnesses.{self._name}.command")

    def check_spec(self, spec: Spec, cache: Path) -> Spec:
        if spec.options:
            raise invalid(f"{self._name} takes no Harness options")
        return spec

    def check_prompt(self, prompt: str) -> None:
        """Prompts travel as JSON."""

    def check_conversation_id(self, provider_id: str) -> None:
        if not is_plain_id(provider_id):
            raise invalid(
                f"{provider_id[:80]!r} is not a conversation id; use the whole session.id"
            )

    def _speak(self, spec: Spec, workplace: Workplace) -> Dialect:
        return self._dialect(self._name, self._arguments, spec, workplace)

    def worker(self, site: Site) -> Worker:
        return AcpWorker(site, self._speak(site.spec, site.workplace))

    async def models(
        self, request: ListModels, cache: Path, open_workplace: OpenWorkplace
    ) -> Models:
        async with open_workplace() as workplace, trio.open_nursery() as tasks:
            dialect = self._speak(Spec(title="models", cwd=workplace.directory), workplace)
            dialect.connection = await dialect.connect(tasks)
            try:
                found = await dialect.models()
            except RpcError as refusal:
                raise dialect.failure(f"did not list its models: {describe(refusal)}") from None
            tasks.cancel_scope.cancel()
        return Models(harness=self._name, source="acp", discovery="complete", models=found)
