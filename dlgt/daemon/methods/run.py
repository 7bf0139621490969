"""`session.run`: submit and wait in one call."""

import secrets

import trio
from attrs import evolve

from dlgt.core.inputs import Stop
from dlgt.core.lifecycle import refusal
from dlgt.daemon.methods.delegate import accept_new, accept_next
from dlgt.daemon.methods.receipts import progress_of, receipt
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Ran, Receipt, State, Status
from dlgt.protocol.requests import Run
from dlgt.protocol.text import title_from
from dlgt.store.receipts import Acceptance, Ticket


async def run(runtime: Runtime, request: Run) -> Ran | Receipt:
    if (request.session is None) == (request.harness is None):
        raise invalid("give either a Harness (or a Profile that has one) or a Session")
    if request.session and (request.title or request.alias or request.worktree is not None):
        raise invalid("a title, an alias or a worktree is for a new Session")
    if request.request_id is None:
        request = evolve(request, request_id=f"run-{secrets.token_hex(12)}")
    seconds = float("inf") if request.timeout_ms is None else request.timeout_ms / 1000
    deadline = trio.current_time() + seconds

    async def accept(ticket: Ticket) -> None:
        if request.session:
            await accept_next(runtime, request, request.session, ticket, resume=True)
        else:
            title = request.title or title_from(request.prompt)
            await accept_new(runtime, request, request.harness or "", title, ticket)

    acceptance, replayed = await runtime.request_ids.once(request, accept)
    session = runtime.sessions.at(acceptance.session)
    if acceptance.given.launched and not (request.keep or replayed):
        session.stops_when_done = True
        runtime.tasks.start_soon(_stop_when_done, session, acceptance)
    if request.detach:
        return await receipt(runtime, request, acceptance, replayed)
    return await _outcome(session, acceptance, replayed, deadline)


def _ended_as(session: Session, acceptance: Acceptance) -> int | None:
    """The execution_seq of its turn, once that has a result."""
    seq, _ = progress_of(session, acceptance) or (None, None)
    return seq if seq and session.has_shown_result(seq) else None


async def _stop_when_done(session: Session, acceptance: Acceptance) -> None:
    def is_done() -> bool:
        """Or it has been given more to do, and so is somebody else's to stop."""
        is_waiting = any(waiting.turn == acceptance.turn for waiting in session.inbox.waiting)
        is_active = session.turn == acceptance.turn and session.lifecycle.execution
        return not (is_waiting or is_active or session.lease)

    await session.changes.until(is_done)
    if session.state is State.IDLE and session.turn == acceptance.turn and session.inbox.is_empty:
        session.apply(Stop())
    session.stops_when_done = False
    session.changes.notify()


async def _outcome(
    session: Session, acceptance: Acceptance, replayed: bool, deadline: float
) -> Ran:
    with trio.move_on_at(deadline):
        await session.changes.until(
            lambda: _ended_as(session, acceptance) or session.shown.state is State.BLOCKED
        )
    if (seq := _ended_as(session, acceptance)) is None:
        error = refusal(State.BLOCKED)
        if session.shown.state is not State.BLOCKED:
            hint = f"dlgt wait {session.id} --timeout 15m"
            error = DlgtError("WAIT_TIMEOUT", "no result yet; the work goes on", hint=hint)
        error.context |= {"session": session.snapshot(), "result": None}
        raise session.about(error)

    # Usage that comes late is complete once the Harness has exited.
    def is_stopping() -> bool:
        is_unseen = session.state.is_terminal and session.unpublished
        return bool(session.stops_when_done or session.state is State.STOPPING or is_unseen)

    if is_stopping():
        await session.changes.until(lambda: session.lease or not is_stopping(), 10)
    if (kept := session.record.result(seq)) is None:
        raise session.about(DlgtError("NOT_FOUND", f"result {seq} has been pruned"))
    result = kept.whole()
    if result.status is not Status.COMPLETED:
        message = result.error.message if result.error else result.status
        error = DlgtError("EXECUTION_FAILED", message, session=session.snapshot(), result=result)
        raise session.about(error)
    return Ran(session.snapshot(), result, replayed or None)
