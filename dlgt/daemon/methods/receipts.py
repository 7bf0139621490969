"""Turning a stored acceptance into the receipt that its caller, or a retry, is given."""

from attrs import evolve

from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Receipt
from dlgt.protocol.requests import Prompting, Send
from dlgt.store import turns
from dlgt.store.receipts import Acceptance

CONFIRMATION_SECONDS = 5


def progress_of(session: Session, acceptance: Acceptance) -> turns.Progress | None:
    """How far its turn has got, as callers may know. None if it has no turn."""
    if acceptance.turn is None:
        return None
    if (progress := turns.progress(session.directory.store.db, acceptance.turn)) is None:
        raise session.about(DlgtError("NOT_FOUND", "that request's turn has been pruned"))
    is_shown = progress.execution_seq and progress.execution_seq <= session.shown_seq
    return progress if is_shown else turns.Progress(None, False)


async def confirmation(session: Session, acceptance: Acceptance) -> turns.Progress | None:
    def is_settled() -> bool:
        seq, confirmed = progress_of(session, acceptance) or (None, True)
        return confirmed or bool(seq and session.has_shown_result(seq))

    if not is_settled():
        await session.changes.until(is_settled, CONFIRMATION_SECONDS)
    return progress_of(session, acceptance)


async def receipt(
    runtime: Runtime, request: Prompting, acceptance: Acceptance, replayed: bool
) -> Receipt:
    directory, given = runtime.sessions, acceptance.given
    session = directory.at(acceptance.session)
    delivery = request.delivery if isinstance(request, Send) else "reject"
    is_queued = given.waited and delivery == "queue"
    # A launch has already waited for its prompt.
    if not (replayed or is_queued or given.launched or acceptance.steered):
        await confirmation(session, acceptance)
    seq, confirmed = progress_of(session, acceptance) or (None, True)
    cursor = given.cursor
    if not directory.cursors.holds(session.key, cursor):
        await directory.ensure_position(session.key)
        cursor = directory.mint(session.key, given.marks)
    reply = Receipt(
        session=given.snapshot,
        execution_seq=seq,
        submission="confirmed",
        cursor=str(cursor),
        steered=bool(acceptance.steered) if delivery == "steer" else None,
        correlation_id=request.correlation_id,
        replayed=replayed or None,
    )
    if confirmed or acceptance.steered:
        return reply
    if seq is None and given.waited:
        return evolve(reply, submission="queued")
    return evolve(
        reply,
        submission="pending",
        hint="the prompt may still start; do not send it again under a new request id",
        action=f"dlgt fetch {reply.session.id} --cursor {reply.cursor} --until result --wait 60s",
    )
