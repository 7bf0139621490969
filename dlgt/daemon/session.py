"""A Session: its lifecycle, and what callers have been told of it.

The lifecycle steps at once, since the Harness does not wait. Callers see a step only when it is
durable, so `shown` trails `lifecycle` by one commit.
"""

import logging
import secrets
from collections.abc import Callable
from functools import cached_property, partial
from sqlite3 import Connection

import trio
from attrs import evolve

from dlgt.changes import Changes
from dlgt.core.inputs import Began, Blocked, Cancel, Input, Quiescent, Resumed, Signal
from dlgt.core.lifecycle import Announce, Confirm, Effect, Lifecycle, Order, step
from dlgt.core.rows import StableRows
from dlgt.core.spec import Spec
from dlgt.daemon.activity import Reports
from dlgt.daemon.budgets import Meter
from dlgt.daemon.inbox import Inbox
from dlgt.daemon.launch import Launch, Running
from dlgt.daemon.screen import KeptScreen
from dlgt.harness.interface import Harness, Request
from dlgt.harness.registry import find_harness
from dlgt.protocol import replies
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Activity, Approval, Origin, Result, State, Usage, Worktree
from dlgt.protocol.requests import Launching
from dlgt.store import sessions, steps, turns
from dlgt.store.codec import new_key, now_ms
from dlgt.store.journal import StoredRecord
from dlgt.terminal.output import Terminal
lazy from dlgt.daemon.directory import Directory

_log = logging.getLogger(__name__)


class Session:
    def __init__(
        self, directory: Directory, key: int, harness_name: str, spec: Spec, alias: str
    ) -> None:
        self.directory = directory
        self.key = key
        self.harness_name = harness_name
        self.spec = spec
        self.alias = alias
        # Until the provider has named the conversation, only its launch knows of the Session.
        self.id = f"internal:{secrets.token_hex(4)}"
        self.is_bound = False
        self.lifecycle = Lifecycle()
        self.changes = Changes()
        self.record = StoredRecord(directory.journal, key)
        self.screen = KeptScreen(self)
        self.inbox = Inbox(self)
        self.turn: int | None = None  # the key of the active execution's
        self.request: Request | None = None
        self.answered: Request | None = None
        self.orders: list[Order] = []
        self.next_launch: Launch | None = None
        self.running: Running | None = None
        self.latest_launch: Launch | None = None
        self.is_supervised = False
        self.is_drowsy = False  # its supervisor has been asked to put it to sleep
        self.asleep = False
        self.stops_when_done = False
        # Kept to wake it, and for its children. It is never written down.
        self.launching = Launching()
        # A wake does not search PATH again, where the worker itself may have put a program since.
        self.executable = ""
        self.lease: trio.CancelScope | None = None
        # When it last became idle, or an execution began, on trio's clock.
        self.since = 0.0
        self.unpublished = 0
        self._model = spec.model
        self._created_at_ms = self._updated_at_ms = now_ms()
        self._meter = Meter(self)
        self._reports = Reports(self)
        self.shown = self._describe()
        self.shown_seq = 0
        self.shown_request: Request | None = None

    def load(self, row: sessions.Row) -> None:
        """Become what the store has of an ended Session."""
        self.shown = shown = row.parse()
        self.id, self.alias, self.is_bound, self._model = shown.id, shown.alias, True, shown.model
        self._created_at_ms, self._updated_at_ms = shown.created_at_ms, shown.updated_at_ms
        self.shown_seq = row.execution_seq
        self.lifecycle = Lifecycle(shown.state, None, row.execution_seq, failure=shown.error)
        self.record.advance(steps.Watermarks(row.last_event, row.last_result, row.lost_result))
        self.screen.release()
        self._meter = Meter(self)

    @cached_property
    def harness(self) -> Harness:
        return find_harness(self.harness_name, self.spec.config)

    @property
    def state(self) -> State:
        return self.lifecycle.state

    @property
    def execution_seq(self) -> int:
        return self.lifecycle.execution_seq

    @property
    def terminal(self) -> Terminal:
        return self.screen.terminal

    @property
    def rows(self) -> StableRows:
        return self.terminal.history

    def live_rows(self) -> list[str]:
        return self.terminal.screen.live_rows()

    def apply(self, happening: Input, turn: int | None = None) -> None:
        """Step the lifecycle. `turn` is the prompt that a Submit or a Withdraw is about."""
        before = self.lifecycle
        try:
            self.lifecycle, effects = step(before, happening, now_ms())
        except DlgtError as refusal:
            raise self.about(refusal) from None
        if self.lifecycle == before and not effects:
            return
        self.turn = turn or self.turn
        if self.state is not State.BLOCKED:
            self.request = None
        if (self.lifecycle.execution is None) or self.execution_seq != before.execution_seq:
            self.since = trio.current_time()
        self._carry_out(effects, has_begun=self.execution_seq != before.execution_seq)
        self.directory.note_step(self)
        self.changes.notify()
        if turn is None:
            self.inbox.advance()

    def _carry_out(self, effects: list[Effect], *, has_begun: bool) -> None:
        result = None
        for effect in effects:
            match effect:
                case Result():
                    result = self._meter.complete(effect)
                    self._reports.conclude(result)
                    self.screen.save()
                case Announce():
                    self._announce(effect, result, has_begun=has_begun)
                case Confirm():
                    assert self.turn
                    self.write(partial(turns.confirm, key=self.turn))
                case _:
                    self.orders.append(effect)

    def write(self, work: Callable[[Connection], object]) -> None:
        self.directory.store.write(work, lambda _: self.changes.notify())

    def _announce(
        self, what: Announce, result: Result | None = None, *, has_begun: bool = False
    ) -> None:
        self._updated_at_ms = now_ms()
        if not self.is_bound:
            self.shown = self._describe()
            return
        taken = steps.Step(
            session=self.key,
            daemon=self.directory.journal.daemon,
            snapshot=self._describe(),
            execution_seq=self.execution_seq,
            announcement=what,
            turn=self.turn,
            began=self.lifecycle.execution if has_begun else None,
            result=result,
            keep_turns=self.spec.limits.keep_turns,
        )
        self.unpublished += 1
        record = partial(steps.record, step=taken, retention=self.directory.journal.retention)
        self.directory.store.write(record, partial(self._publish, taken, self.request))

    def _publish(self, taken: steps.Step, request: Request | None, marks: steps.Watermarks) -> None:
        blocker, what = self.shown.blocked_on, taken.announcement
        if taken.snapshot.blocked_on is None:
            blocker = None
        elif what.type == "session.blocked":
            # A request's number is its event's, so it is never used again.
            blocker = evolve(taken.snapshot.blocked_on, request=marks.last_event)
        self.shown = evolve(taken.snapshot, blocked_on=blocker)
        self.shown_seq, self.shown_request = taken.execution_seq, request
        self.record.advance(marks)
        self.unpublished -= 1
        facts = {"execution_seq": what.execution_seq, "status": what.result_status}
        _log.info(what.type, extra={"session_id": self.id, **facts})
        self.changes.notify()
        self.directory.note_publication(self)

    def has_shown_result(self, execution_seq: int) -> bool:
        is_active = self.shown.state in (State.BUSY, State.BLOCKED, State.CANCELING)
        return execution_seq <= self.shown_seq - is_active

    def about(self, error: DlgtError) -> DlgtError:
        """Add to an error which Session it is about."""
        if self.is_bound:
            error.context["session_id"] = self.id
        elif error.code == "LAUNCH_FAILED":
            error.context["launch_id"] = self.id
        if error.code == "SESSION_BLOCKED":
            error.context["blocked_on"] = self.shown.blocked_on or self.lifecycle.blocker
            error.context["action"] = f"have a human run in a terminal: dlgt attach {self.id}"
            error.context["hint"] = f"dlgt approvals {self.id} shows it, for dlgt answer"
        return error

    def choose_again(self, spec: Spec) -> None:
        if spec.model != self.spec.model:
            self._model = spec.model
        self.spec, self._meter = spec, Meter(self)
        self._save_identity()

    def _save_identity(self) -> None:
        identity = self.key, self.id, self.spec, self.execution_seq
        self.write(lambda db: sessions.save_identity(db, *identity))

    def lend(self, lease: trio.CancelScope | None) -> None:
        """Give the keyboard to a person, or take it back."""
        self.lease, self.terminal.attached = lease, lease is not None
        if self.running:
            self.running.worker.attachment_changed()
        if self.state is State.IDLE:
            self.since = trio.current_time()
        self.changes.notify()
        self.directory.changes.notify()
        self.inbox.advance()

    @property
    def usage_so_far(self) -> Usage:
        return self._meter.active

    def tokens_left(self, spec: Spec | None = None) -> int | None:
        return self._meter.left_for_next((spec or self.spec).limits)

    # What follows is the Reporter that its worker is given.

    def signal(self, signal: Signal) -> None:
        if isinstance(signal, Quiescent) and signal.usage:
            self.meter(self.execution_seq, signal.usage)
        self.apply(signal)

    def identify(self, provider_id: str, model: str | None) -> None:
        was = self.id, self._model
        self.id, self._model = f"{self.harness_name}:{provider_id}", model or self._model
        if not self.is_bound:
            self.is_bound, self.shown = True, self._describe()
            self._announce(Announce("session.created"))
            self.directory.reserve_positions(self.key)
        elif (self.id, self._model) != was:
            described, daemon = self._describe(), self.directory.journal.daemon
            save = partial(sessions.save, key=self.key, daemon=daemon, snapshot=described)
            self.directory.store.write(
                partial(save, execution_seq=self.execution_seq), lambda _: self._rename(described)
            )
        if self.id != was[0]:
            self.directory.note_id(self)
            self._save_identity()

    def _rename(self, described: replies.Session) -> None:
        self.shown = evolve(self.shown, id=described.id, model=described.model)

    def begin(self, origin: Origin, prompt: str | None) -> None:
        if self.state is State.IDLE and not self.asleep:
            turn = new_key()
            self.write(lambda db: turns.add(db, turn, self.key, prompt, None))
            self.apply(Began(origin), turn)

    def hear(self, prompt: str) -> None:
        if (execution := self.lifecycle.execution) and execution.origin is not Origin.DLGT:
            self.write(partial(turns.add_prompt, key=self.turn or 0, prompt=prompt))

    def block(self, request: Request) -> None:
        if self.state in (State.BUSY, State.BLOCKED) and request is not self.request:
            self.apply(Resumed())  # so that the same question, asked again, has a new number
            self.request = request
            self.apply(Blocked(request.blocker))

    def report(self, activity: Activity) -> None:
        if self.lifecycle.execution:
            self._reports.add(activity)

    def meter(self, execution_seq: int, usage: Usage) -> None:
        breach = self._meter.count(execution_seq, usage)
        if breach and self.state in (State.BUSY, State.BLOCKED):
            self.apply(Cancel(breach))

    def take_notes(self) -> list[str]:
        return self.inbox.take_notes()

    def snapshot(self) -> replies.Session:
        """As callers may see it."""
        busy_for_ms = pty_quiet_for_ms = None
        if self.shown.state is State.BUSY:
            now = trio.current_time()
            busy_for_ms = int((now - self.since) * 1000)
            pty_quiet_for_ms = min(busy_for_ms, int((now - self.terminal.last_output_at) * 1000))
        return evolve(
            self.shown,
            busy_for_ms=busy_for_ms,
            pty_quiet_for_ms=pty_quiet_for_ms,
            asleep=(self.asleep and self.shown.state is State.IDLE) or None,
            queued=len(self.inbox.waiting) or None,
        )

    def _describe(self) -> replies.Session:
        spec = self.spec
        return replies.Session(
            id=self.id,
            alias=self.alias,
            title=spec.title,
            harness=self.harness_name,
            cwd=str(spec.cwd),
            model=self._model,
            effort=spec.effort,
            approval=spec.approval,
            auto_approve=spec.approval is not Approval.MANUAL,
            state=self.state,
            created_at_ms=self._created_at_ms,
            updated_at_ms=self._updated_at_ms,
            blocked_on=self.lifecycle.blocker,
            error=self.lifecycle.failure,
            parent=spec.lineage.parent_id if spec.lineage else None,
            profile=spec.profile,
            worktree=Worktree(str(spec.checkout.path), spec.checkout.branch)
            if spec.checkout
            else None,
        )
