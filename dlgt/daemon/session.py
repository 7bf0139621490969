"""A Session: its lifecycle, its record and its terminal, and the effects of each input."""

import secrets
import time
from collections import deque
from typing import TYPE_CHECKING

import trio
from attrs import define, field

from dlgt.changes import Changes
from dlgt.core.cursors import Marks
from dlgt.core.inputs import Input, Signal, Submit
from dlgt.core.lifecycle import Announce, Confirm, Lifecycle, Order, step
from dlgt.core.paging import OneSession
from dlgt.harness.interface import Conversation, Harness, Spec
from dlgt.protocol import replies
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Approval, Failure, Result, State, Usage
from dlgt.protocol.requests import Launching
from dlgt.terminal.output import Terminal

if TYPE_CHECKING:
    from dlgt.daemon.directory import Directory


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@define(eq=False)
class Acceptance:
    """A prompt that a Session has taken."""

    session: "Session"
    snapshot: replies.Session
    execution_seq: int
    cursor: int
    confirmed: bool = False
    launched: bool = False  # the Session's processes were started for this prompt
    stops_session: bool = False  # and are still to be stopped after it

    @property
    def is_over(self) -> bool:
        execution = self.session.lifecycle.execution
        return execution is None or execution.seq != self.execution_seq


@define(eq=False)
class Launch:
    """One start of a Session's processes, and how it went."""

    request: Launching
    executable: str
    resume: Conversation | None
    prompt: str | None = field(repr=False)
    settled: trio.Event = field(factory=trio.Event)
    acceptance: Acceptance | None = None
    failure: Failure | None = None


class Session:
    def __init__(self, directory: "Directory", harness: Harness, spec: Spec, alias: str) -> None:
        self.harness = harness
        self.spec = spec
        self.alias = alias
        # Until the provider has named the conversation, only its launch knows of the Session.
        self.id = f"internal:{secrets.token_hex(4)}"
        self.is_bound = False
        self.lifecycle = Lifecycle()
        self.record = directory.journal.open_record()
        self.changes = Changes()
        self.terminal = Terminal(self.record.rows, self.changes.notify)
        self.orders: deque[Order] = deque()
        self.next_launch: Launch | None = None
        self.lease: trio.CancelScope | None = None
        self.on_attachment_change = _nothing
        self._directory = directory
        self._model = spec.model
        self._created_at_ms = self._updated_at_ms = now_ms()
        self._busy_since = 0.0
        self.latest_acceptance: Acceptance | None = None

    @property
    def state(self) -> State:
        return self.lifecycle.state

    @property
    def execution_seq(self) -> int:
        return self.lifecycle.execution_seq

    def apply(self, happening: Input) -> None:
        """Step the lifecycle. It has no checkpoint, so a step is seen whole or not at all."""
        before, now = self.lifecycle, now_ms()
        try:
            self.lifecycle, effects = step(before, happening, now)
        except DlgtError as refusal:
            raise self.about(refusal) from None
        if self.execution_seq != before.execution_seq:
            self._busy_since = trio.current_time()
        for effect in effects:
            match effect:
                case Announce():
                    self._announce(effect, now)
                case Result():
                    self._directory.journal.keep(self.record, effect)
                case Confirm(seq):
                    if self.latest_acceptance and self.latest_acceptance.execution_seq == seq:
                        self.latest_acceptance.confirmed = True
                case _:
                    self.orders.append(effect)
        self.changes.notify()

    def _announce(self, what: Announce, now: int) -> None:
        self._updated_at_ms = now
        if self.is_bound:
            self._directory.journal.announce(self.record, self.id, what)
        self._directory.note_change(self)

    def about(self, error: DlgtError) -> DlgtError:
        """Add to an error which Session it is about."""
        if self.is_bound:
            error.context["session_id"] = self.id
        elif error.code == "LAUNCH_FAILED":
            error.context["launch_id"] = self.id
        if error.code == "SESSION_BLOCKED":
            error.context["blocked_on"] = self.lifecycle.blocker
            error.context["action"] = f"have a human run in a terminal: dlgt attach {self.id}"
        return error

    def choose_again(self, spec: Spec) -> None:
        if spec.model != self.spec.model:
            self._model = spec.model
        self.spec = spec

    def accept(self, prompt: str) -> Acceptance:
        if self.lease and self.state is State.IDLE:
            raise self.about(DlgtError("SESSION_ATTACHED", "a person is attached to the Session"))
        marks: Marks = OneSession(self, None).present()
        self.apply(Submit(prompt))
        cursor = self._directory.cursors.mint(self.record.key, marks)
        self.latest_acceptance = Acceptance(self, self.snapshot(), self.execution_seq, cursor)
        return self.latest_acceptance

    def lend(self, lease: trio.CancelScope | None) -> None:
        """Give the keyboard to a person, or take it back."""
        self.lease, self.terminal.attached = lease, lease is not None
        self.on_attachment_change()
        self.changes.notify()

    def signal(self, signal: Signal) -> None:
        self.apply(signal)

    def identify(self, provider_id: str, model: str | None) -> None:
        self._model = model or self._model
        self._directory.rekey(self, f"{self.harness.capabilities.id}:{provider_id}")
        if not self.is_bound:
            self.is_bound = True
            self._announce(Announce("session.created"), now_ms())

    def meter(self, execution_seq: int, usage: Usage) -> None:
        self.record.meter(execution_seq, usage)
        self.changes.notify()

    def latest_result(self) -> Result | None:
        return self.record.results[-1].whole() if self.record.results else None

    def live_rows(self) -> list[str]:
        return self.terminal.screen.live_rows()

    def snapshot(self) -> replies.Session:
        busy_for_ms = pty_quiet_for_ms = None
        if self.state is State.BUSY:
            now = trio.current_time()
            busy_for_ms = int((now - self._busy_since) * 1000)
            pty_quiet_for_ms = min(busy_for_ms, int((now - self.terminal.last_output_at) * 1000))
        return replies.Session(
            id=self.id,
            alias=self.alias,
            title=self.spec.title,
            harness=self.harness.capabilities.id,
            cwd=str(self.spec.cwd),
            model=self._model,
            effort=self.spec.effort,
            approval=self.spec.approval,
            auto_approve=self.spec.approval is not Approval.MANUAL,
            state=self.state,
            created_at_ms=self._created_at_ms,
            updated_at_ms=self._updated_at_ms,
            busy_for_ms=busy_for_ms,
            pty_quiet_for_ms=pty_quiet_for_ms,
            blocked_on=self.lifecycle.blocker,
            error=self.lifecycle.failure,
        )


def _nothing() -> None:
    pass
