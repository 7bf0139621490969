"""`session.fetch`: waiting for news, and answering with one page of it."""

from collections.abc import Callable

from attrs import evolve, frozen

from dlgt.changes import Changes
from dlgt.core.cursors import ALL, Marks
from dlgt.core.paging import (
    DEFAULT_ROWS,
    AllSessions,
    OneSession,
    Page,
    envelope_bytes,
    working_budget,
)
from dlgt.daemon.runtime import Runtime
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Fetched, Reason, State
from dlgt.protocol.requests import Fetch


@frozen
class _Watch:
    """What one call looks at, and what besides a full page or a gap ends its wait."""

    scope: int
    view: OneSession | AllSessions
    changes: Changes
    baseline: Callable[[], Marks]
    outcome: Callable[[], Reason | None]


async def fetch(runtime: Runtime, request: Fetch) -> Fetched:
    if request.all == (request.session is not None):
        raise invalid("give either a Session or all")
    watch = _watch_all(runtime, request) if request.all else _watch_one(runtime, request)
    cursors = runtime.sessions.cursors
    given = None if request.cursor is None else cursors.marks(watch.scope, request.cursor)
    overhead = envelope_bytes(runtime.identity, cursors.upcoming(watch.scope) or 10**6)
    marks: Marks
    page: Page

    def is_worth_returning() -> bool:
        nonlocal marks, page
        marks = given or watch.baseline()
        page = watch.view.page(marks, request.max_bytes - overhead)
        if watch.outcome() or marks.has_more:
            return True
        if given is None:  # a baseline has nothing to catch up on
            return request.until == "any"
        return page.has_more or page.has_gap or (request.until == "any" and page.has_news)

    await watch.changes.until(is_worth_returning, request.wait_ms / 1000)
    if page.is_stuck(marks):
        works = working_budget(watch.view, marks, request.max_bytes, overhead)
        message = f"max_bytes {request.max_bytes} leaves no room for progress; {works} does"
        raise invalid(message, max_bytes=works)
    reached = evolve(page.marks, has_more=page.has_more)
    reason = _reason(page, watch.outcome(), is_baseline=given is None or given.listed is not None)
    position: int | None = request.cursor
    if reached != given:
        await runtime.sessions.ensure_position(watch.scope)
        position = runtime.sessions.mint(watch.scope, reached)
    return Fetched(
        runtime=runtime.identity,
        reason=reason,
        has_more=page.has_more,
        gaps=page.gaps,
        cursor=str(position),
        sessions=list(page.buckets.values()),
    )


def _reason(page: Page, outcome: Reason | None, *, is_baseline: bool) -> Reason:
    if page.has_gap:
        return "gap"
    if page.has_more:
        return "page_full"
    if outcome:
        return outcome
    if is_baseline:
        return "snapshot"
    return "change" if page.has_news else "timeout"


def _watch_all(runtime: Runtime, request: Fetch) -> _Watch:
    if not (request.screen is None or request.screen is False) or request.until == "result":
        raise invalid("a screen and until result need one Session; they do not go with all")
    sessions = runtime.sessions
    view = AllSessions(sessions.journal, sessions.at)
    return _Watch(ALL, view, sessions.published, view.baseline, lambda: None)


def _watch_one(runtime: Runtime, request: Fetch) -> _Watch:
    session = runtime.sessions.find(request.session or "")
    max_rows = DEFAULT_ROWS if request.screen is None or request.screen is True else request.screen
    view = OneSession(session, None if max_rows is False else max_rows)
    awaited = session.execution_seq if request.until == "result" else None
    if awaited == 0:
        raise session.about(DlgtError("NO_RESULT", "the Session has never accepted work"))

    def baseline() -> Marks:
        # The awaited result is the one to show, even if a later one has overtaken it.
        kept = session.record.result(awaited) if awaited else None
        return evolve(view.baseline(), result=kept.seq - 1) if kept else view.baseline()

    def outcome() -> Reason | None:
        if awaited and session.has_shown_result(awaited):
            return "result"
        return "blocked" if session.shown.state is State.BLOCKED else None

    return _Watch(session.key, view, session.changes, baseline, outcome)
