"""One conversation on an agent's connection. While it is idle, it has one task and no buffer."""

import contextlib
import math
from collections.abc import Iterator

import trio

from dlgt.changes import Changes
from dlgt.core.inputs import Quiescent, Submitted
from dlgt.harness.acp import requests
from dlgt.harness.acp.console import Console
from dlgt.harness.acp.dialect import Dialect
from dlgt.harness.acp.execution import Execution
from dlgt.harness.acp.messages import AUTHENTICATION_REQUIRED, describe, dig, is_plain_id, text_of
from dlgt.harness.interface import Decision, HarnessError, Prompt, Request, Site
from dlgt.jsonrpc import METHOD_NOT_FOUND, Incoming, Json, Reply, RpcError
from dlgt.protocol.replies import Ability, Approval, Origin, Status

# How long a message that is sure to come may take.
LAG_SECONDS = 2.0
CANCEL_SECONDS = 10.0
# A cancel that comes before its turn has started is lost, and one spares a queued turn.
_CANCEL_AGAIN_SECONDS = 0.5
_DELIVERY = "delivery"


class AcpWorker:
    def __init__(self, site: Site, dialect: Dialect) -> None:
        self.site = site
        self.active: Execution | None = None
        # For work that a message calls for. It ends with the launch.
        self.tasks: trio.Nursery
        self._dialect = dialect
        self._changes = Changes()
        self._console = Console(site.terminal, self)
        self._is_ready = False
        self._error: Exception | None = None
        self._calls: set[int] = set()

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        dialect = self._dialect
        try:
            async with trio.open_nursery() as self.tasks:
                dialect.connection = await dialect.connect(self.tasks)
                with self._joined(), self.site.terminal.hosted(self._console.on_keys):
                    await self._open()
                    self._is_ready = True
                    self.attachment_changed()
                    task_status.started()
                    while await self._changes.until(lambda: self.active):
                        await self._see_through()
        except* trio.Cancelled:
            # The error for a launch that has run out of time quotes the screen.
            if not self._is_ready and dialect.process:
                self._console.say(dialect.process.stderr_tail())
            raise

    @contextlib.contextmanager
    def _joined(self) -> Iterator[None]:
        dialect, connection = self._dialect, self._dialect.connection
        connection.join(self)
        if dialect.process:
            connection.owner = self
        try:
            yield
        finally:
            for call_id in self._calls:
                connection.peer.forget(call_id)
            dialect.leave()
            connection.leave(self, dialect.session_id)
            connection.owner = None

    async def _open(self) -> None:
        dialect = self._dialect
        try:
            opened = await dialect.open(self.site.resume)
            if not is_plain_id(session_id := text_of(opened, "sessionId")):
                raise HarnessError(f"gave {session_id[:80]!r} as the conversation's id")
            dialect.session_id = session_id
            dialect.connection.routes[session_id] = self
            model = await dialect.configure(opened)
        except RpcError as refusal:
            is_stranger = refusal.code == AUTHENTICATION_REQUIRED
            what = "is not logged in" if is_stranger else "refused the conversation"
            raise dialect.failure(f"{what}: {describe(refusal)}") from None
        except HarnessError as error:
            raise type(error)(f"{dialect.title} {error}") from None
        self.site.session.identify(session_id, model)

    def on_loss(self, error: HarnessError) -> None:
        if not self._dialect.process:  # its own process raises in its own task
            self._fail(HarnessError(str(error)))

    def _fail(self, error: Exception) -> None:
        async def throw() -> None:
            raise error

        if self._error is None:
            self._error = error
            self.tasks.start_soon(throw)

    @contextlib.contextmanager
    def _containing_faults(self) -> Iterator[None]:
        """Callbacks run in the connection's task, which other Sessions may depend on."""
        try:
            yield
        except HarnessError as error:
            self._fail(self._dialect.failure(str(error)))
        except Exception as error:
            self._fail(error)

    def on_message(self, message: Incoming) -> None:
        with self._containing_faults():
            if self._is_ready and self._dialect.on_message(message, self):
                return
            if message.id is not None:
                self._on_request(message)
            elif message.method == "session/update" and self.is_own(message) and self.active:
                self._on_update(message.params, self.active)

    def is_own(self, message: Incoming) -> bool:
        """If not, it is a subagent's."""
        return message.params.get("sessionId") == self._dialect.session_id

    def _on_update(self, params: Json, execution: Execution) -> None:
        match dig(params, "update", "sessionUpdate"):
            case "agent_message_chunk":
                text = text_of(params, "update", "content", "text")
                execution.say(text, self._dialect.message_id(params))
            case "tool_call" | "tool_call_update" as kind:
                execution.on_tool(params["update"])
                if kind == "tool_call":
                    self.tasks.start_soon(self.pass_notes)

    def _on_request(self, request: Incoming) -> None:
        execution, peer = self.active, self._dialect.connection.peer
        question = self._dialect.question_in(request)
        if question is None and request.method == "session/request_permission":
            tool_id = text_of(request.params, "toolCall", "toolCallId")
            known = execution.tools.get(tool_id, {}) if execution else {}
            question = requests.permission(request.params, known, self._dialect.reason_key)
        if question is None:
            peer.reply(request, RpcError(METHOD_NOT_FOUND, "Method not found"))
        elif execution is None or execution.is_canceling:
            peer.reply(request, question.reply_for(None))
        elif self.site.spec.approval is Approval.FULL and question.kind == "permission":
            peer.reply(request, question.reply_for(Decision(allow=True)))
        else:
            execution.ask(request, question)

    def _activate(self) -> Execution:
        if self.active is None:
            peer = self._dialect.connection.peer
            self.active = Execution(self.site.session, self._console, peer, self._changes)
            self._changes.notify()
        return self.active

    def _announce(self, origin: Origin, prompt: str | None) -> bool:
        """False if the Session has just accepted a prompt, which is on its way here."""
        before = self.site.session.execution_seq
        self.site.session.begin(origin, prompt)
        return self.site.session.execution_seq != before

    def join_or_begin(self) -> Execution:
        """For a turn that the agent has started by itself."""
        if self.active is None and not self._announce(Origin.PROVIDER, None):
            self._activate().hold(_DELIVERY, LAG_SECONDS)
        return self._activate()

    async def deliver(self, prompt: Prompt) -> None:
        self._start(prompt)

    def _start(self, prompt: Prompt) -> None:
        self._console.show_prompt(prompt.text)
        self.send_prompt(prompt, self.site.session.take_notes())
        self._activate().release(_DELIVERY)
        self.site.session.signal(Submitted())  # ACP has no receipt for a prompt

    def send_prompt(self, prompt: Prompt, notes: list[str]) -> None:
        """The execution lasts at least until the agent has replied."""
        execution = self._activate()

        def on_reply(reply: Reply) -> None:
            self._calls.discard(call_id)
            with self._containing_faults():
                self._end_turn(reply, execution)
                execution.release(call_id)

        params = self._dialect.prompt_params(prompt, notes)
        call_id = self._dialect.connection.peer.request("session/prompt", params, on_reply)
        self._calls.add(call_id)
        execution.prompts, execution.messages_in_a_row = execution.prompts + 1, 0
        execution.hold(call_id)

    def _end_turn(self, reply: Reply, execution: Execution) -> None:
        execution.end_message()
        if not isinstance(reply, RpcError):
            execution.spend(self._dialect.usage_in(reply, execution))
        execution.ending = self._dialect.ending(reply, execution)
        denial, execution.denial = execution.denial, None
        # Some agents end the turn at a denial, and ACP has no place for its reason.
        is_untold = denial and (denial.text or not execution.answer)
        has_failed = execution.ending.status is Status.FAILED
        if denial and is_untold and not (execution.is_canceling or has_failed):
            execution.withdraw_requests()
            execution.start_afresh()
            self.send_prompt(Prompt(f"Your tool call was denied. {denial.text or ''}".strip()), [])

    async def _see_through(self) -> None:
        assert self.active
        execution = self.active
        while execution.holds and not execution.is_canceling:
            await self._wait_for_news(execution)
        if execution.is_canceling:
            await self._cancel(execution)
        execution.end_message()
        execution.withdraw_requests()
        self.active = None
        self._console.show_ending(execution.ending)
        self.site.session.signal(execution.ending)
        self.site.session.signal(Quiescent(execution.usage))
        self._changes.notify()

    async def _wait_for_news(self, execution: Execution) -> None:
        holds = dict(execution.holds)
        patience = math.inf if math.inf in holds.values() else min(holds.values())
        if not await self._changes.until(
            lambda: execution.holds != holds or execution.is_canceling, patience
        ):
            execution.holds = {key: seconds for key, seconds in holds.items() if seconds > patience}

    async def _cancel(self, execution: Execution) -> None:
        was_cut_short = any(key not in self._calls for key in execution.holds)
        lapses_at = trio.current_time() + LAG_SECONDS
        with trio.move_on_after(CANCEL_SECONDS) as deadline:
            while execution.holds:
                self._dialect.cancel(execution)
                execution.withdraw_requests()  # Gemini CLI 0.72.0 waits for their replies
                await self._changes.until(lambda: not execution.holds, _CANCEL_AGAIN_SECONDS)
                if trio.current_time() >= lapses_at:
                    execution.holds = {k: s for k, s in execution.holds.items() if s == math.inf}
        if deadline.cancelled_caught:
            raise self._dialect.failure(f"did not answer a cancel within {CANCEL_SECONDS:g} s")
        # opencode 1.19.6 reports `end_turn` for a cancel between two attempts at a call.
        is_complete = execution.ending.status is Status.COMPLETED and execution.ending.text
        if execution.failure:
            execution.ending = execution.finished(Status.FAILED, execution.failure)
        elif was_cut_short or not is_complete:
            execution.ending = execution.finished(Status.CANCELED)
        if execution.ending.status is not Status.COMPLETED:
            await self._dialect.end_commands(execution)

    async def steer(self, text: str) -> bool:
        execution = self.active
        if execution is None or execution.is_canceling or not execution.holds:
            return False
        self._console.show_prompt(text)
        return await self._dialect.steer(text, self)

    async def pass_notes(self) -> None:
        if self._is_ready:
            await self._dialect.pass_notes(self.site.session.take_notes, self)

    def on_line(self, text: str) -> bool:
        """A person has entered a line. False if it cannot be taken now."""
        if self.active is None and self._announce(Origin.USER, text):
            self._start(Prompt(text))
        elif self.active and Ability.STEER in self._dialect.abilities:
            self.tasks.start_soon(self._steer_for_person, text)
        else:
            return False
        return True

    async def _steer_for_person(self, text: str) -> None:
        if not await self.steer(text):
            self._console.remark(f"not sent, since the execution had ended: {text}")

    def on_decision(self, request: Request, decision: Decision) -> None:
        if self.active:
            self.active.decide(request, decision)

    def on_escape(self) -> None:
        if self.active:
            self.active.is_canceling = True
            self._changes.notify()

    async def interrupt(self) -> None:
        self.on_escape()

    async def has_background_work(self) -> bool:
        """A conversation that cannot be resumed would be lost whole."""
        return not self._dialect.can_resume or await self._dialect.has_background_work()

    async def wind_down(self) -> None:
        if self._is_ready:
            self.on_escape()
            await self._changes.until(lambda: not self.active)
            with contextlib.suppress(RpcError):
                await self._dialect.wind_down()

    async def close(self) -> None:
        """The agent leaves nothing behind."""

    def attachment_changed(self) -> None:
        self._console.redraw()
