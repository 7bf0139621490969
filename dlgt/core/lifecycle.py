"""A Session's lifecycle, as a pure function driven by one table."""

from collections.abc import Callable
from typing import Any

from attrs import evolve, field, frozen

from dlgt.core.inputs import (
    Began,
    Blocked,
    Cancel,
    Command,
    Exited,
    Finished,
    Input,
    Quiescent,
    Ready,
    Restart,
    Resumed,
    Retrying,
    Stop,
    Submit,
    Submitted,
    Withdraw,
)
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Blocker, Cause, Failure, Origin, Result, State, Status, Usage


@frozen
class Execution:
    seq: int
    origin: Origin
    started_at_ms: int
    ending: Finished | None = None
    retries: int = 0
    breach: Failure | None = None


@frozen
class Lifecycle:
    state: State = State.STARTING
    execution: Execution | None = None
    execution_seq: int = 0
    blocker: Blocker | None = None
    failure: Failure | None = None


@frozen
class Deliver:
    prompt: str = field(repr=False)


@frozen
class Interrupt:
    pass


@frozen
class Terminate:
    force: bool = False


@frozen
class Confirm:
    execution_seq: int


@frozen
class Announce:
    type: str
    execution_seq: int | None = None
    result_status: Status | None = None
    reason: str | None = None
    attempt: int | None = None


Order = Deliver | Interrupt | Terminate
Effect = Order | Confirm | Announce | Result
Step = tuple[Lifecycle, list[Effect]]

_CANCELED = Failure(Cause.CANCELED, "the execution was canceled")
_VANISHED = Failure(Cause.HARNESS_EXITED, "the Harness exited")


def step(lifecycle: Lifecycle, happening: Input, now_ms: int) -> Step:
    """Apply one input. A command that the state does not allow raises; such a signal is dropped."""
    rule = TABLE[lifecycle.state].get(type(happening))
    if rule is None:
        if isinstance(happening, Command):
            raise refusal(lifecycle.state)
        return lifecycle, []
    state, action = rule
    blocker = lifecycle.blocker if state is State.BLOCKED else None
    return action(evolve(lifecycle, state=state, blocker=blocker), happening, now_ms)


def refusal(state: State) -> DlgtError:
    if state in (State.BUSY, State.CANCELING):
        hint = "wait for it with fetch --until result, or resend with --delivery queue"
        return DlgtError("SESSION_BUSY", "session already has active work", hint=hint)
    if state is State.BLOCKED:
        return DlgtError("SESSION_BLOCKED", "session is waiting for a person's answer")
    return DlgtError("SESSION_UNAVAILABLE", f"session is {state}")


def _announce(lifecycle: Lifecycle, name: str, **fields: Any) -> Announce:
    seq = lifecycle.execution.seq if lifecycle.execution else None
    return Announce(name, seq, **fields)


def _conclude(lifecycle: Lifecycle, ending: Finished, now_ms: int, usage: Usage | None) -> Step:
    """End the active execution, if there is one, and announce the state that follows."""
    name, execution = f"session.{lifecycle.state}", lifecycle.execution
    reason = lifecycle.failure.message if lifecycle.failure else None
    if execution is None:
        return lifecycle, [Announce(name, reason=reason)]
    result = Result(
        execution_seq=execution.seq,
        status=ending.status,
        origin=execution.origin,
        final_text=ending.text,
        final_text_source=ending.source,
        error=ending.error or (_CANCELED if ending.status is Status.CANCELED else None),
        started_at_ms=execution.started_at_ms,
        completed_at_ms=max(now_ms, execution.started_at_ms),
        usage=usage,
    )
    announcement = Announce(name, execution.seq, ending.status, reason)
    return evolve(lifecycle, execution=None), [result, announcement]


def _cut_short(lifecycle: Lifecycle, status: Status, error: Failure, now_ms: int) -> Step:
    """Conclude without the provider's last word, keeping whatever text it had given."""
    so_far = (lifecycle.execution and lifecycle.execution.ending) or Finished(status)
    return _conclude(lifecycle, evolve(so_far, status=status, error=error), now_ms, None)


def _stay(lifecycle: Lifecycle, _: Input, now_ms: int) -> Step:
    return lifecycle, []


def _ready(lifecycle: Lifecycle, _: Ready, now_ms: int) -> Step:
    return lifecycle, [Announce("session.ready")]


def _begin(lifecycle: Lifecycle, began: Began, now_ms: int) -> Step:
    seq = lifecycle.execution_seq + 1
    lifecycle = evolve(lifecycle, execution=Execution(seq, began.origin, now_ms), execution_seq=seq)
    return lifecycle, [_announce(lifecycle, "session.busy")]


def _submit(lifecycle: Lifecycle, submit: Submit, now_ms: int) -> Step:
    lifecycle, effects = _begin(lifecycle, Began(Origin.DLGT), now_ms)
    return lifecycle, [*effects, Deliver(submit.prompt)]


def _withdraw(lifecycle: Lifecycle, withdraw: Withdraw, now_ms: int) -> Step:
    lifecycle, _ = _begin(lifecycle, Began(Origin.DLGT), now_ms)
    return _cut_short(lifecycle, withdraw.status, withdraw.error, now_ms)


def _confirm(lifecycle: Lifecycle, _: Submitted, now_ms: int) -> Step:
    return lifecycle, [Confirm(lifecycle.execution_seq)]


def _block(lifecycle: Lifecycle, blocked: Blocked, now_ms: int) -> Step:
    if blocked.blocker == lifecycle.blocker:
        return lifecycle, []
    announcement = _announce(lifecycle, "session.blocked", reason=blocked.blocker.kind)
    return evolve(lifecycle, blocker=blocked.blocker), [announcement]


def _resume(lifecycle: Lifecycle, _: Resumed, now_ms: int) -> Step:
    return lifecycle, [_announce(lifecycle, "session.resumed")]


def _retry(lifecycle: Lifecycle, retrying: Retrying, now_ms: int) -> Step:
    assert lifecycle.execution
    attempt = lifecycle.execution.retries + 1
    lifecycle = evolve(lifecycle, execution=evolve(lifecycle.execution, retries=attempt))
    reason = retrying.reason[:500]
    return lifecycle, [_announce(lifecycle, "provider.retrying", reason=reason, attempt=attempt)]


def _note_ending(lifecycle: Lifecycle, ending: Finished, now_ms: int) -> Step:
    assert lifecycle.execution
    return evolve(lifecycle, execution=evolve(lifecycle.execution, ending=ending)), []


def _settle(lifecycle: Lifecycle, quiescent: Quiescent, now_ms: int) -> Step:
    assert lifecycle.execution
    ending = lifecycle.execution.ending or Finished(Status.CANCELED)
    if breach := lifecycle.execution.breach:
        ending = evolve(ending, status=Status.FAILED, error=breach)
    return _conclude(lifecycle, ending, now_ms, quiescent.usage)


def _cancel(lifecycle: Lifecycle, cancel: Cancel, now_ms: int) -> Step:
    assert lifecycle.execution
    lifecycle = evolve(lifecycle, execution=evolve(lifecycle.execution, breach=cancel.breach))
    return lifecycle, [_announce(lifecycle, "session.canceling"), Interrupt()]


def _terminate(lifecycle: Lifecycle, command: Stop | Restart, now_ms: int) -> Step:
    why = "stopped" if isinstance(command, Stop) else "restarted"
    error = Failure(Cause.INTERRUPTED, f"the Session was {why}")
    lifecycle, effects = _cut_short(lifecycle, Status.INTERRUPTED, error, now_ms)
    return lifecycle, [*effects, Terminate(isinstance(command, Stop) and command.force)]


def _revive(lifecycle: Lifecycle, _: Restart, now_ms: int) -> Step:
    return evolve(lifecycle, failure=None), [Announce("session.restarting")]


def _stopped(lifecycle: Lifecycle, _: Exited, now_ms: int) -> Step:
    return lifecycle, [Announce("session.stopped")]


def _fail(lifecycle: Lifecycle, exited: Exited, now_ms: int) -> Step:
    failure = exited.failure or _VANISHED
    return _cut_short(evolve(lifecycle, failure=failure), Status.FAILED, failure, now_ms)


Rules = dict[type, tuple[State, Callable[[Lifecycle, Any, int], Step]]]

_LAUNCHING: Rules = {
    Ready: (State.IDLE, _ready),
    Stop: (State.STOPPING, _terminate),
    Exited: (State.FAILED, _fail),
}
_RUNNING: Rules = {
    Stop: (State.STOPPING, _terminate),
    Restart: (State.RESTARTING, _terminate),
    Exited: (State.FAILED, _fail),
}


def _executing(state: State) -> Rules:
    return _RUNNING | {
        Submitted: (state, _confirm),
        Retrying: (state, _retry),
        Finished: (state, _note_ending),
        Quiescent: (State.IDLE, _settle),
    }


def _resting(state: State) -> Rules:
    return {Cancel: (state, _stay), Withdraw: (state, _withdraw)}


def _ended(state: State) -> Rules:
    return _resting(state) | {Restart: (State.RESTARTING, _revive), Stop: (state, _stay)}


TABLE: dict[State, Rules] = {
    State.STARTING: _LAUNCHING,
    State.RESTARTING: _LAUNCHING,
    State.IDLE: _RUNNING
    | _resting(State.IDLE)
    | {Submit: (State.BUSY, _submit), Began: (State.BUSY, _begin)},
    State.BUSY: _executing(State.BUSY)
    | {Blocked: (State.BLOCKED, _block), Cancel: (State.CANCELING, _cancel)},
    State.BLOCKED: _executing(State.BLOCKED)
    | {
        Blocked: (State.BLOCKED, _block),
        Resumed: (State.BUSY, _resume),
        Cancel: (State.CANCELING, _cancel),
    },
    State.CANCELING: _executing(State.CANCELING) | {Cancel: (State.CANCELING, _stay)},
    State.STOPPING: {Exited: (State.STOPPED, _stopped), Stop: (State.STOPPING, _stay)},
    State.STOPPED: _ended(State.STOPPED),
    State.FAILED: _ended(State.FAILED),
}
