"""The two streams. Both read from the store, so a slow follower costs nothing."""

from collections.abc import AsyncIterator

from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol import requests
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Event, Subscribed
from dlgt.store import activity, turns

_BATCH = 256


def _events_after(runtime: Runtime, session: Session | None, seq: int, count: int) -> list[Event]:
    if session:
        return list(session.record.events_after(seq, count))
    journal = runtime.sessions.journal
    return journal.every_event_after(max(seq, journal.lost_event), count)


async def read_events(runtime: Runtime, request: requests.ReadEvents) -> list[Event]:
    session = runtime.sessions.find(request.session) if request.session else None
    return _events_after(runtime, session, request.after, runtime.sessions.journal.retention.events)


async def follow_events(
    runtime: Runtime, request: requests.ReadEvents
) -> AsyncIterator[Subscribed | Event]:
    session = runtime.sessions.find(request.session) if request.session else None
    journal = runtime.sessions.journal
    yield Subscribed(True, request.after)
    seen = request.after if session else max(request.after, journal.lost_event)
    while session or seen >= journal.lost_event:  # further behind, it is dropped
        newest = journal.event_seq
        for event in (batch := _events_after(runtime, session, seen, _BATCH)):
            yield event
        seen = batch[-1].seq if len(batch) == _BATCH else max(seen, newest)
        await runtime.sessions.published.until(lambda: journal.event_seq > seen)  # noqa: B023


async def follow(runtime: Runtime, request: requests.Follow) -> AsyncIterator[object]:
    if request.all == (request.session is not None) or (request.all and request.execution):
        raise invalid("give either a Session or all")
    directory, db = runtime.sessions, runtime.store.db
    session = directory.find(request.session) if request.session else None
    last = (request.execution or session.execution_seq) if session else 0
    if session and not 0 < last <= session.execution_seq:
        raise session.about(DlgtError("NO_RESULT", "the Session has had no such execution"))
    seen = request.after
    if seen is None and session:
        seen = activity.before_execution(db, session.key, last)
    if seen is None:
        working = (s for s in directory.active.values() if s.lifecycle.execution)
        starts = (activity.start_of(db, s.key, s.execution_seq) for s in working)
        seen = min(filter(None, starts), default=activity.newest(db) + 1) - 1
    yield Subscribed(True, seen)
    while True:
        is_over = session is not None and session.has_shown_result(last)
        for item in (batch := activity.after(db, seen, session.key if session else None)):
            seen = item.seq
            yield _render(runtime, item)
            if session and (item.type, item.execution_seq) == ("result", last):
                return
        if not batch:
            if is_over:
                return
            await directory.activity.until(
                lambda: (
                    activity.after(db, seen, session.key if session else None)  # noqa: B023
                    or (session and session.has_shown_result(last))
                )
            )


def _render(runtime: Runtime, item: activity.Item) -> dict[str, object]:
    db, fields = runtime.store.db, item.fields or {}
    if item.type == "prompt":
        text, request_id = turns.request_of(db, item.session, item.execution_seq)
        fields = {"text": text, "request_id": request_id}
    elif item.type == "result":
        rest = "WHERE session = ? AND execution_seq = ?"
        kept = next(turns.results(db, rest, item.session, item.execution_seq), None)
        fields = {"result": kept and kept.whole()}
    head = {"seq": item.seq, "type": item.type, "session_id": item.session_id}
    return head | {"execution_seq": item.execution_seq, **fields}
