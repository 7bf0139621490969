"""One execution, as the agent's messages tell it: its text, tool calls, requests and ending."""

import math
import re
import time
from collections.abc import Callable

from dlgt.changes import Changes
from dlgt.core.inputs import Finished, Resumed, Retrying
from dlgt.harness.acp import messages
from dlgt.harness.acp.console import Console
from dlgt.harness.acp.messages import text_of
from dlgt.harness.acp.requests import Question
from dlgt.harness.interface import Decision, HarnessError, Reporter, Request
from dlgt.jsonrpc import Incoming, Json, Peer
from dlgt.protocol.replies import Blocker, Failure, Message, Status, TextSource, Usage

_MAX_MESSAGE_CHARACTERS = 32 * 1024 * 1024
_MAX_OPEN = 1024


class Execution:
    """It is over when nothing holds it. Each prompt that awaits its reply does."""

    def __init__(self, session: Reporter, console: Console, peer: Peer, changes: Changes) -> None:
        self.began_at = time.time()
        self.ending = Finished(Status.CANCELED)
        self.usage: Usage | None = None
        self.is_canceling = False
        # Why dlgt has given it up, whatever the agent says next.
        self.failure: Failure | None = None
        # The last denial that the model has yet to hear the reason for.
        self.denial: Decision | None = None
        self.holds: dict[object, float] = {}
        self.tools: dict[str, Json] = {}
        self.prompts = 0
        self.tool_calls = 0
        self.messages_in_a_row = 0
        self._session = session
        self._console = console
        self._peer = peer
        self._changes = changes
        self._answer = ""
        self._pieces: list[str] = []
        self._size = 0
        self._message_id: object = None
        self._reported_tools: set[str] = set()
        self._requests: dict[Request, tuple[Incoming, Question]] = {}

    def hold(self, key: object, seconds: float = math.inf) -> None:
        """With `seconds`, the hold lapses when the agent has been at rest for that long."""
        _check_bound(len(self.holds), "turns and tasks")
        self.holds[key] = seconds
        self._changes.notify()

    def release(self, key: object) -> None:
        self.holds.pop(key, None)
        self._changes.notify()

    def abandon(self, failure: Failure) -> None:
        self.failure, self.is_canceling = self.failure or failure, True
        self._changes.notify()

    @property
    def answer(self) -> str:
        """The last message, if no tool call has followed it. Anything earlier is narration."""
        return "".join(self._pieces) or self._answer

    def finished(self, status: Status, error: Failure | None = None) -> Finished:
        answer = self.answer
        return Finished(status, answer, TextSource.HOOK if answer else TextSource.MISSING, error)

    def say(self, text: str, message_id: object) -> None:
        if not text:
            return
        if message_id != self._message_id:
            self.end_message()
        if not self._pieces:
            self.messages_in_a_row += 1
        self._message_id = message_id
        self._pieces.append(text)
        self._size += len(text)
        if self._size > _MAX_MESSAGE_CHARACTERS:
            raise HarnessError(f"sent a message of over {_MAX_MESSAGE_CHARACTERS:,} characters")
        self._console.say(text)

    def end_message(self) -> None:
        if self._pieces:
            self._answer, self._pieces, self._size = self.answer, [], 0
            self._session.report(Message(self._answer))
            self._console.end_line()

    def start_afresh(self) -> None:
        """What has been said so far is not the answer."""
        self.end_message()
        self._answer = ""

    def retry(self, reason: str) -> None:
        self._answer, self._pieces, self._size = "", [], 0
        self._console.remark(f"retrying: {reason}")
        self._session.signal(Retrying(reason))

    def spend(self, usage: Usage | None) -> None:
        if usage:
            self.usage = messages.add(self.usage, usage)
            self._session.meter(self._session.execution_seq, self.usage)

    def on_tool(self, update: Json) -> None:
        tool_id = text_of(update, "toolCallId")
        if update["sessionUpdate"] == "tool_call" and tool_id not in self.tools:
            _check_bound(len(self.tools), "tool calls")
            self.start_afresh()
            self.tool_calls, self.messages_in_a_row = self.tool_calls + 1, 0
            # The first title is often the tool's name, and later ones describe the call.
            title = text_of(update, "title")
            self.tools[tool_id] = {"name": title} if re.fullmatch(r"[\w.-]+", title) else {}
        if (tool := self.tools.get(tool_id)) is None:
            return
        tool |= {key: value for key, value in update.items() if value is not None}
        if tool.get("status") != "pending":  # until then, its input may be incomplete
            self._report_call(tool_id)
        if tool.get("status") in ("completed", "failed"):
            result = messages.result_of(tool_id, self.tools.pop(tool_id))
            self._reported_tools.discard(tool_id)
            self._session.report(result)
            self._console.show_result(result)
            self._withdraw(lambda question: question.tool_id == tool_id)

    def _report_call(self, tool_id: str) -> None:
        if tool_id in self.tools and tool_id not in self._reported_tools:
            self._reported_tools.add(tool_id)
            call = messages.call_of(tool_id, self.tools[tool_id])
            self._session.report(call)
            self._console.show_call(call)

    def ask(self, message: Incoming, question: Question) -> None:
        """Requests wait in line, and the Session is blocked on the first."""
        _check_bound(len(self._requests), "requests")

        async def answer(decision: Decision) -> None:
            self.decide(request, decision)

        blocker = Blocker(question.kind, question.summary)
        request = Request(blocker, question.detail, answer, question.summary)
        self._report_call(question.tool_id)
        self._requests[request] = message, question
        if len(self._requests) == 1:
            self._present_request()

    def decide(self, request: Request, decision: Decision) -> None:
        if request in self._requests:
            message, question = self._requests.pop(request)
            self._peer.reply(message, question.reply_for(decision))
            if not decision.allow and not question.carries_reason:
                self.denial = decision
            self._console.remark("allowed" if decision.allow else "denied")
            self._present_request()

    def withdraw_requests(self) -> None:
        self._withdraw(lambda question: True)

    def _withdraw(self, is_moot: Callable[[Question], bool]) -> None:
        first = next(iter(self._requests), None)
        for request, (message, question) in list(self._requests.items()):
            if is_moot(question):
                del self._requests[request]
                self._peer.reply(message, question.reply_for(None))
        if first and first not in self._requests:
            self._present_request()

    def _present_request(self) -> None:
        request = next(iter(self._requests), None)
        self._console.show_request(request)
        if request:
            self._session.block(request)
        else:
            self._session.signal(Resumed())


def _check_bound(count: int, what: str) -> None:
    if count >= _MAX_OPEN:
        raise HarnessError(f"has left {_MAX_OPEN} {what} open")
