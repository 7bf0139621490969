"""Driving executions in a Codex thread: starting a turn, seeing it end, and interrupting it."""

import contextlib
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import trio
from attrs import define, evolve, field

from dlgt.changes import Changes
from dlgt.core.inputs import Finished, Quiescent, Resumed, Retrying, Submitted
from dlgt.harness.codex import messages
from dlgt.harness.codex.app_server import AppServer, CallError, Message
from dlgt.harness.codex.requests import request_of
from dlgt.harness.interface import Decision, Prompt, Request, Site
from dlgt.protocol.replies import Cause, Failure, Origin, Status, Usage

# How long the end of a turn may trail the error that ends it.
_LAG_SECONDS = 2.0


@define(eq=False)
class Progress:
    began_at: float = field(factory=time.time)
    # The threads that are at work, with their turn once it has started.
    running: dict[str, str | None] = field(factory=dict)
    subagents: set[str] = field(factory=set)
    submitted: bool = False
    ending: Finished | None = None
    fatal: Failure | None = None
    # A subagent has reported since the Session's own thread last spoke.
    answer_is_stale: bool = False
    canceling: bool = False
    usage: Usage | None = None
    requests: dict[object, Request] = field(factory=dict)
    edits: dict[str, list[dict[str, Any]]] = field(factory=dict)  # those under way, by item

    @property
    def request(self) -> Request | None:
        return next(iter(self.requests.values()), None)


class Executions:
    def __init__(self, site: Site, server: AppServer) -> None:
        self.thread = ""
        self.active: Progress | None = None
        self.changes = Changes()
        self._site = site
        self._session = site.session
        self._server = server
        self._totals: dict[str, Usage] = {}
        self._ended_turns: set[str] = set()

    def on_message(self, message: Message) -> None:
        """The server has other threads too: subagents', titles', and any that a person starts."""
        method, params = message["method"], message.get("params") or {}
        thread: str = params.get("threadId") or self.thread
        if method == "thread/tokenUsage/updated":
            self._count_tokens(thread, params["tokenUsage"])
        if method == "turn/started" and thread == self.thread and self.active is None:
            typed = self._site.terminal.attached
            self._session.begin(Origin.USER if typed else Origin.PROVIDER, None)
            self.active = Progress(submitted=True)
        if (progress := self.active) and self._is_ours(progress, thread):
            if "id" in message:
                # Any reply, even an error, would be taken as the person's answer.
                changes = progress.edits.get(params.get("itemId", ""), [])
                reply = partial(self._reply, progress, message["id"], thread)
                progress.requests[message["id"]] = request_of(method, params, changes, reply)
            else:
                self._on_notification(progress, thread, method, params)
            self.changes.notify()

    async def _reply(
        self,
        progress: Progress,
        request_id: object,
        thread: str,
        result: Message,
        decision: Decision,
    ) -> None:
        if request_id not in progress.requests:
            return
        if decision.text and not decision.allow:  # a denial has no field for its reason
            await self.inject(thread, f"The request was denied: {decision.text}")
        await self._server.reply(request_id, result)

    async def inject(self, thread: str, text: str) -> None:
        """Add to what the model will see next, without starting a turn."""
        content = [{"type": "input_text", "text": f"<dlgt_note>\n{text}\n</dlgt_note>"}]
        item = {"type": "message", "role": "user", "content": content}
        with contextlib.suppress(CallError):
            await self._server.call("thread/inject_items", threadId=thread, items=[item])

    def _is_ours(self, progress: Progress, thread: str) -> bool:
        return thread == self.thread or thread in progress.subagents

    def _on_notification(
        self, progress: Progress, thread: str, method: str, params: dict[str, Any]
    ) -> None:
        is_own = thread == self.thread
        match method:
            case "turn/started":
                progress.running[thread] = params["turn"]["id"]
                if is_own:
                    progress.answer_is_stale = False
                    self._confirm(progress)
            case "turn/completed" if params["turn"]["id"] not in self._ended_turns:
                progress.running.pop(thread, None)
                if is_own:
                    progress.ending, progress.fatal = messages.ending_of(params["turn"]), None
                elif self.thread not in progress.running:
                    progress.answer_is_stale = True
            case "item/started" | "item/completed":
                item = params["item"]
                self._on_item(progress, item, is_own, is_complete=method == "item/completed")
                for subagent in messages.started_subagents(item):
                    if subagent not in progress.subagents:
                        progress.running.setdefault(subagent, None)
                progress.subagents.update(messages.addressed_subagents(item))
            case "serverRequest/resolved":
                progress.requests.pop(params["requestId"], None)
            case "error" if is_own and params.get("willRetry"):
                self._session.signal(Retrying(params["error"]["message"]))
            case "error" if is_own and params.get("turnId") == progress.running.get(thread):
                progress.fatal = messages.failure_of(params["error"])

    def _on_item(
        self, progress: Progress, item: Message, is_own: bool, *, is_complete: bool
    ) -> None:
        if item["type"] == "fileChange" and not is_complete:
            progress.edits[item["id"]] = item["changes"]
        elif item["type"] == "fileChange":
            progress.edits.pop(item["id"], None)
        if is_own and item["type"] == "userMessage" and is_complete:
            self._session.hear("".join(part.get("text", "") for part in item["content"]))
        if is_own and (activity := messages.activity_of(item, is_complete=is_complete)):
            self._session.report(activity)

    def _confirm(self, progress: Progress) -> None:
        if not progress.submitted:
            progress.submitted = True
            self._session.signal(Submitted())

    def _count_tokens(self, thread: str, counts: dict[str, Any]) -> None:
        """Totals are for the thread's whole life, and an interrupt repeats the last ones."""
        total = messages.usage_of(counts["total"])
        before = self._totals.get(thread) or messages.add(
            total, messages.usage_of(counts["last"]), -1
        )
        self._totals[thread] = total
        if self.active and self._is_ours(self.active, thread):
            self.active.usage = messages.add(
                self.active.usage or Usage(), messages.add(total, before, -1)
            )
            self._session.meter(self._session.execution_seq, self.active.usage)

    async def deliver(self, prompt: Prompt) -> None:
        # Codex may have just begun a turn of its own, which the prompt then joins.
        self.active = self.active or Progress()
        self.active.submitted = False
        self.changes.notify()
        await self._start_turn(self.active, [{"type": "text", "text": prompt.text}])

    async def steer(self, text: str) -> bool:
        if (progress := self.active) is None:
            return False
        items, thread = [{"type": "text", "text": text}], self.thread
        await self.changes.until(lambda: progress.running.get(thread, True))  # until it has started
        if self.active is not progress or progress.canceling or not progress.running:
            return False
        if (turn := progress.running.get(thread)) is None:  # only its subagents are at work
            await self._start_turn(progress, items)
            return True
        try:
            await self._server.call("turn/steer", threadId=thread, expectedTurnId=turn, input=items)
        except CallError:
            return False
        return True

    async def _start_turn(self, progress: Progress, items: list[dict[str, str]]) -> None:
        progress.running[self.thread], progress.answer_is_stale = None, False
        try:
            await self._server.call("turn/start", threadId=self.thread, input=items)
        except CallError as error:
            failure = Failure(Cause.PROMPT_REJECTED, str(error))
            progress.ending = progress.ending or Finished(Status.FAILED, error=failure)
            progress.running.pop(self.thread, None)
        else:
            if self.active is progress:
                self._confirm(progress)
        self.changes.notify()

    async def watch(self, show_request: Callable[[], Awaitable[None]]) -> None:
        """Report requests and the end of each execution."""
        while True:
            await self.changes.until(lambda: self.active)
            assert self.active
            progress = self.active
            await self._follow(progress, show_request)
            ending = progress.ending or Finished(Status.CANCELED)
            if progress.canceling or ending.status is Status.CANCELED:
                await self._server.program.end_commands(progress.began_at)  # an interrupt does not
            self.active = None
            self._session.signal(ending)
            self._session.signal(Quiescent(progress.usage))
            self.changes.notify()

    async def _follow(
        self, progress: Progress, show_request: Callable[[], Awaitable[None]]
    ) -> None:
        reported: Request | None = None

        def has_news() -> bool:
            return not progress.running or bool(progress.fatal) or progress.request != reported

        while True:
            await self.changes.until(has_news)
            if progress.fatal:
                await self._outlast_fatal_error(progress)
            elif not progress.running:
                if not await self._let_it_answer(progress):
                    return
            elif (reported := progress.request) is None:
                self._session.signal(Resumed())
            else:
                await show_request()
                if progress.request == reported:
                    self._session.block(reported)

    async def _outlast_fatal_error(self, progress: Progress) -> None:
        if not await self.changes.until(lambda: not progress.fatal, _LAG_SECONDS):
            progress.ending, progress.fatal = Finished(Status.FAILED, error=progress.fatal), None
            turn = progress.running.pop(self.thread, None) or ""
            self._ended_turns.add(turn)
            with trio.move_on_after(_LAG_SECONDS):
                await self._interrupt_turn(self.thread, turn)

    async def _let_it_answer(self, progress: Progress) -> bool:
        """A subagent's late report waits in the thread for a turn. One with no input reads it."""
        ending = progress.ending
        if not (progress.answer_is_stale and ending and ending.status is Status.COMPLETED):
            return False
        if progress.canceling:
            progress.ending = evolve(ending, status=Status.CANCELED)
            return False
        await self._start_turn(progress, [])
        return True

    async def interrupt(self) -> None:
        if (progress := self.active) is None:
            return
        progress.canceling = True
        asked: set[tuple[str, str]] = set()

        def unasked() -> set[tuple[str, str]]:
            """A turn cannot be interrupted before it has started."""
            return {(thread, turn) for thread, turn in progress.running.items() if turn} - asked

        while await self.changes.until(lambda: unasked() or self.active is not progress):
            if self.active is not progress:
                return
            for thread, turn in unasked():
                asked.add((thread, turn))
                await self._interrupt_turn(thread, turn)

    async def _interrupt_turn(self, thread: str, turn: str) -> None:
        with contextlib.suppress(CallError):  # it has just ended by itself
            await self._server.call("turn/interrupt", threadId=thread, turnId=turn)
