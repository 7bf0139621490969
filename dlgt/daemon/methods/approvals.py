"""Requests that wait, and answering one."""

from dlgt.daemon.accepting import require
from dlgt.daemon.activity import shortened
from dlgt.daemon.launching import published
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.harness.interface import Decision
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Ability, Answered, Approvals, Pending
from dlgt.protocol.requests import Answer, ListApprovals
from dlgt.store import turns

_BRIEF_CHARACTERS = 2000
_ANSWER_SECONDS = 30


def _pending(session: Session, *, full: bool) -> Pending | None:
    request, blocker = session.shown_request, session.shown.blocked_on
    if not (blocker and blocker.request):
        return None
    detail, db = dict(request.detail) if request else {}, session.directory.store.db
    return Pending(
        session_id=session.id,
        request=blocker.request,
        kind=blocker.kind,
        # What is approved must be seen whole, so this one is not shortened.
        summary=(request and request.summary) or blocker.summary,
        detail=detail if full else shortened(detail, _BRIEF_CHARACTERS),
        answerable=bool(request and request.answer),
        prompt=turns.request_of(db, session.key, session.shown_seq)[0] if full else None,
    )


async def list_approvals(runtime: Runtime, request: ListApprovals) -> Approvals:
    directory = runtime.sessions
    chosen = [directory.find(request.session)] if request.session else directory.active.values()
    found = filter(None, (_pending(session, full=request.full) for session in chosen))
    return Approvals(sorted(found, key=lambda pending: pending.request))


async def answer(runtime: Runtime, params: Answer) -> Answered:
    if (params.decision is None) == (params.text is None) or (params.text and params.reason):
        raise invalid("give either allow or deny, with any reason, or the text of an answer")
    session = runtime.sessions.find(params.session)
    require(session, Ability.ANSWER)
    pending, request, running = (
        _pending(session, full=False),
        session.shown_request,
        session.running,
    )
    is_current = running and request is session.request and request is not session.answered
    if not (pending and pending.request == params.request and is_current):
        message, hint = f"request {params.request} is not waiting", "see dlgt approvals"
        raise session.about(DlgtError("NOT_FOUND", message, hint=hint))
    if not (request and request.answer):
        hint = f"dlgt attach {session.id}"
        raise session.about(DlgtError("UNSUPPORTED", "only a person can answer that", hint=hint))
    if params.decision != "deny" and (pending.kind == "question") != (params.text is not None):
        needed = "text, or deny" if pending.kind == "question" else "allow or deny"
        raise invalid(f"request {params.request} is a {pending.kind}; answer it with {needed}")
    assert running
    session.answered = request
    decision = Decision(params.decision != "deny", params.text or params.reason)
    running.tasks.start_soon(request.answer, decision)
    if not await session.changes.until(lambda: session.request is not request, _ANSWER_SECONDS):
        message = "the answer was given, but the provider has not moved on"
        raise session.about(DlgtError("WAIT_TIMEOUT", message))
    await published(session)
    verdict = params.decision or "allow"
    return Answered(
        session.id, pending.request, pending.kind, pending.summary, verdict, decision.text
    )
