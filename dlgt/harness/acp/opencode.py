"""opencode. Every quirk here was seen in 1.19.6."""

import json
import secrets
from typing import ClassVar

from attrs import evolve

from dlgt.harness.acp.dialect import Dialect
from dlgt.harness.acp.execution import Execution
from dlgt.harness.acp.messages import count_of, dig
from dlgt.harness.acp.worker import AcpWorker
from dlgt.harness.interface import Conversation, HarnessError, Prompt, Unsupported
from dlgt.jsonrpc import Incoming, Json
from dlgt.protocol.replies import Ability, Approval, Cause, Failure, Usage

_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_INSTRUCTIONS = "dlgt-instructions.md"
# It allows nearly everything by default. The last rule that matches wins, and a rule keeps the
# place of the user's own with that name, so these have names that are not the usual ones.
_ASKING = {
    **dict.fromkeys(("bash*", "edit*", "webfetch*"), "ask"),
    "*_*": "ask",  # the tools of MCP servers, and paths outside the workspace
    "task*": "deny",  # a subagent's requests never reach the client, so it would hang
}
_ALLOWING = {"**": "allow"}
# It calls the model again, for ever, when a stream ends with no finish reason.
_MAX_MESSAGES_IN_A_ROW = 5
_LOOPING = Failure(Cause.PROVIDER_ERROR, "the model's streams keep ending before its answer does")


class Opencode(Dialect):
    abilities = (
        *(Ability.RESUME, Ability.STEER, Ability.NOTE, Ability.FORK, Ability.ANSWER),
        *(Ability.INSTRUCTIONS, Ability.EFFORT, Ability.CONFINED),
    )
    approvals: ClassVar[dict[str, str]] = {
        "auto": "it asks, having no guard of its own",
        "manual": "it asks",
        "full": "everything is allowed",
    }

    def environment(self) -> dict[str, str]:
        variables = {
            # `opencode acp` also serves HTTP on loopback, by default to anybody.
            "OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            _CONFIG_VARIABLE: json.dumps(self._config()),
        }
        return variables | ({"OPENCODE_DISABLE_PROJECT_CONFIG": "1"} if self.spec.confined else {})

    def _config(self) -> Json:
        """Ours, on top of the launch environment's, less what a parent Session has added."""
        try:
            config: Json = json.loads(self.workplace.environment.get(_CONFIG_VARIABLE) or "{}")
            is_full = self.spec.approval is Approval.FULL
            for agent in ("build", "general", "explore") if is_full else ("build",):
                rules = config.setdefault("agent", {}).setdefault(agent, {})
                theirs = rules.get("permission", {}).items()
                kept = {name: rule for name, rule in theirs if name not in _ASKING | _ALLOWING}
                rules["permission"] = kept | (_ALLOWING if is_full else _ASKING)
            files = config.get("instructions", [])
            config["instructions"] = [name for name in files if not name.endswith(_INSTRUCTIONS)]
            if self.spec.instructions:
                path = self.workplace.directory / _INSTRUCTIONS
                path.write_text(self.spec.instructions, "utf-8")
                config["instructions"].append(str(path))
        except ValueError, AttributeError, TypeError:
            raise HarnessError(
                f"{_CONFIG_VARIABLE} is not plain JSON that dlgt can add to"
            ) from None
        return config

    def asking_mode(self, offered: list[str]) -> str | None:
        """Its modes are its agents, and the rules above are this one's."""
        return "build"

    async def open(self, conversation: Conversation | None) -> Json:
        """Resumed or forked elsewhere, it works in the old directory, and takes no notice of
        permission replies. It lists only the 100 newest conversations of this repository.
        """
        if conversation and not conversation.is_own:  # a Session's own has not moved
            directory = await self.directory_of(conversation.id)
            if directory != str(self.spec.cwd):
                place = directory or "its own directory, while it is among the 100 newest there"
                raise Unsupported(f"can continue that conversation only in {place}")
        return await super().open(conversation)

    def on_message(self, message: Incoming, worker: AcpWorker) -> bool:
        if worker.active and worker.active.messages_in_a_row > _MAX_MESSAGES_IN_A_ROW:
            worker.active.abandon(_LOOPING)
        return False

    def usage_in(self, result: Json, execution: Execution) -> Usage | None:
        """It reports only the last call, and leaves cached tokens out of the input."""
        usage = super().usage_in(result, execution)
        is_only_call = execution.prompts == execution.messages_in_a_row == 1
        if usage is None or execution.tool_calls or not is_only_call:
            return None
        cached = usage.cached_input_tokens + count_of(dig(result, "usage"), "cachedWriteTokens")
        return evolve(usage, input_tokens=usage.input_tokens + cached)

    async def steer(self, text: str, worker: AcpWorker) -> bool:
        """A second prompt joins the turn, or follows it if it comes too late."""
        worker.send_prompt(Prompt(text), [])
        return True
