"""`session.wait`: waiting for several executions at once."""

import attrs
import trio
from attrs import define

from dlgt.core.lifecycle import refusal
from dlgt.daemon.methods.receipts import progress_of
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Awaited, State, Status, Waited
from dlgt.protocol.requests import Wait
from dlgt.store import receipts, turns
from dlgt.store.receipts import Acceptance


@define(eq=False)
class _Target:
    name: str  # as it is listed while it is pending
    session: Session
    seq: int | None
    acceptance: Acceptance | None = None
    seen_event: int = -1

    def is_done(self) -> bool:
        session = self.session
        if self.seq is None and self.acceptance and self.seen_event != session.record.last_event:
            self.seen_event = session.record.last_event
            self.seq, _ = progress_of(session, self.acceptance) or (None, None)
        return self.seq is not None and session.has_shown_result(self.seq)

    def result(self) -> Awaited:
        session, seq = self.session, self.seq or 0
        if (kept := session.record.result(seq)) is None:
            raise session.about(DlgtError("NOT_FOUND", f"result {seq} has been pruned"))
        own = turns.request_id_of(session.directory.store.db, session.key, seq)
        fields = attrs.asdict(kept.whole(), recurse=False)
        return Awaited(
            session_id=session.id, request_id=self.name if self.acceptance else own, **fields
        )


def _session_target(runtime: Runtime, address: str) -> _Target:
    session = runtime.sessions.find(address)
    if not session.execution_seq:
        raise session.about(DlgtError("NO_RESULT", "the Session has never accepted work"))
    return _Target(session.id, session, session.execution_seq)


async def _request_target(runtime: Runtime, request_id: str) -> _Target:
    await runtime.request_ids.until_settled(request_id)
    acceptance = receipts.find(runtime.store.db, request_id)
    if acceptance is None or acceptance.turn is None:
        raise DlgtError("NOT_FOUND", f"no prompt was accepted with request id {request_id!r}")
    return _Target(request_id, runtime.sessions.at(acceptance.session), None, acceptance)


async def wait(runtime: Runtime, request: Wait) -> Waited:
    if not (request.sessions or request.request_ids):
        raise invalid("give a Session or a request id to wait for")
    found = [_session_target(runtime, address) for address in request.sessions]
    targets = list({target.session: target for target in found}.values())
    targets += [await _request_target(runtime, name) for name in dict.fromkeys(request.request_ids)]
    pending = targets

    def is_enough() -> bool:
        nonlocal pending
        pending = [target for target in pending if not target.is_done()]
        return len(pending) < len(targets) if request.any else not pending

    def blocked() -> Session | None:
        return next((t.session for t in pending if t.session.shown.state is State.BLOCKED), None)

    changes = targets[0].session.changes if len(targets) == 1 else runtime.sessions.published
    seconds = float("inf") if request.timeout_ms is None else request.timeout_ms / 1000
    with trio.move_on_after(seconds):
        await changes.until(lambda: is_enough() or blocked())
    has_enough, waiting = is_enough(), set(pending)
    results = [target.result() for target in targets if target not in waiting]
    waited = Waited(results, [target.name for target in pending])
    if not has_enough:
        error = DlgtError("WAIT_TIMEOUT", f"{len(pending)} still at work; the work goes on")
        error = session.about(refusal(State.BLOCKED)) if (session := blocked()) else error
    elif failed := next((r for r in results if r.status is not Status.COMPLETED), None):
        message = failed.error.message if failed.error else failed.status
        error = DlgtError("EXECUTION_FAILED", message, session_id=failed.session_id)
    else:
        return waited
    error.context |= attrs.asdict(waited, recurse=False)
    raise error
