"""Gemini CLI. Every quirk here was seen in 0.72.0, which updates itself only from its TUI."""

import re
from typing import ClassVar

from dlgt.core.inputs import Finished
from dlgt.harness.acp.dialect import Dialect
from dlgt.harness.acp.execution import Execution
from dlgt.harness.acp.messages import describe, dig, text_of
from dlgt.harness.acp.worker import AcpWorker
from dlgt.harness.interface import Conversation
from dlgt.jsonrpc import Incoming, Json, Reply, RpcError
from dlgt.protocol.replies import Ability, Cause, Failure, Status

_RETRY = re.compile(r"(?s)\[Retry \d+/\d+\] (.*)")


class Gemini(Dialect):
    # A second prompt would cancel the first, so there is no steering.
    abilities = (Ability.RESUME, Ability.ANSWER, Ability.USAGE)
    approvals: ClassVar[dict[str, str]] = {
        "auto": "it asks, having no guard of its own",
        "manual": "it asks",
        "full": "whatever it asks is allowed",
    }
    reports_retries = True
    _unmended_fault: str | None = None

    async def open(self, conversation: Conversation | None) -> Json:
        """It keeps no conversation in which the model has not yet answered."""
        try:
            return await super().open(conversation)
        except RpcError as refusal:
            is_unknown = re.search("Invalid session identifier|No previous", describe(refusal))
            if not (is_unknown and conversation and conversation.may_be_empty):
                raise
        return await super().open(None)

    def on_message(self, message: Incoming, worker: AcpWorker) -> bool:
        update = message.params.get("update")
        match dig(update, "sessionUpdate"):
            case "agent_thought_chunk" if worker.active:
                if retry := _RETRY.fullmatch(text_of(update, "content", "text")):
                    self._unmended_fault = retry[1]
                    worker.active.retry(retry[1])
            case "usage_update" | "tool_call":  # a call has gone through
                self._unmended_fault = None
        return False

    def ending(self, reply: Reply, execution: Execution) -> Finished:
        """When it runs out of attempts at a broken stream, it says `end_turn`."""
        ending = super().ending(reply, execution)
        fault, self._unmended_fault = self._unmended_fault, None
        if fault and ending.status is Status.COMPLETED:
            failure = Failure(Cause.PROVIDER_ERROR, f"Gemini CLI gave up after: {fault}")
            return execution.finished(Status.FAILED, failure)
        return ending
