"""`session.run`: submit and wait in one call."""

import secrets

import trio
from attrs import evolve

from dlgt.core.inputs import Stop
from dlgt.core.lifecycle import refusal
from dlgt.daemon.methods.delegate import accept_new, accept_next, receipt
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Acceptance
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Ran, Receipt, State, Status
from dlgt.protocol.requests import Run
from dlgt.protocol.text import title_from


async def run(runtime: Runtime, request: Run) -> Ran | Receipt:
    if (request.session is None) == (request.harness is None):
        raise invalid("give either a Harness (or a Profile that has one) or a Session")
    if request.session and (request.title or request.alias):
        raise invalid("a title or an alias is for a new Session")
    if request.request_id is None:
        request = evolve(request, request_id=f"run-{secrets.token_hex(12)}")
    seconds = float("inf") if request.timeout_ms is None else request.timeout_ms / 1000
    deadline = trio.current_time() + seconds

    async def accept() -> Acceptance:
        if request.session:
            acceptance = await accept_next(runtime, request, request.session, resume=True)
        else:
            title = request.title or title_from(request.prompt)
            acceptance = await accept_new(
                runtime, request, request.harness or "", title, request.alias
            )
        if acceptance.launched and not request.keep:
            acceptance.stops_session = True
            runtime.tasks.start_soon(_stop_when_done, acceptance)
        return acceptance

    with trio.CancelScope(shield=True):  # the work survives the caller
        acceptance, replayed = await runtime.receipts.once(request, accept)
    if request.detach:
        return receipt(request, acceptance, replayed)
    return await _outcome(acceptance, replayed, deadline)


async def _stop_when_done(acceptance: Acceptance) -> None:
    session = acceptance.session
    await session.changes.until(lambda: acceptance.is_over and not session.lease)
    # Unless somebody has given it more to do, or is restarting it.
    if session.state is State.IDLE and session.latest_acceptance is acceptance:
        session.apply(Stop())
    acceptance.stops_session = False
    session.changes.notify()


async def _outcome(acceptance: Acceptance, replayed: bool, deadline: float) -> Ran:
    session, seq = acceptance.session, acceptance.execution_seq
    with trio.move_on_at(deadline):
        await session.changes.until(lambda: acceptance.is_over or session.state is State.BLOCKED)
    if not acceptance.is_over:
        error = refusal(State.BLOCKED)
        if session.state is not State.BLOCKED:
            hint = f"dlgt fetch {session.id} --until result --wait 15m"
            error = DlgtError("WAIT_TIMEOUT", "no result yet; the work goes on", hint=hint)
        error.context |= {"session": session.snapshot(), "result": None}
        raise session.about(error)

    # Usage that comes late is complete once the Harness has exited.
    await session.changes.until(
        lambda: session.lease or not (acceptance.stops_session or session.state is State.STOPPING)
    )
    if (kept := session.record.result(seq)) is None:
        raise session.about(DlgtError("NOT_FOUND", f"result {seq} is no longer retained"))
    result = kept.whole()
    if result.status is not Status.COMPLETED:
        message = result.error.message if result.error else result.status
        error = DlgtError("EXECUTION_FAILED", message, session=session.snapshot(), result=result)
        raise session.about(error)
    return Ran(session.snapshot(), result, replayed or None)
