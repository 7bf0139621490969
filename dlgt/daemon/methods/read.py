"""Reading Sessions, their events and their terminals."""

import base64
import re
from collections import deque
from collections.abc import AsyncIterator

from dlgt.core.journal import after
from dlgt.core.rows import MAX_ROWS
from dlgt.daemon.runtime import Runtime
from dlgt.protocol import requests
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Event, Listed, RawOutput, Scrollback, Shown, Size, Subscribed


async def show(runtime: Runtime, request: requests.Read) -> Shown:
    session = runtime.sessions.find(request.session)
    return Shown(session.snapshot(), session.latest_result(), session.execution_seq)


async def list_sessions(runtime: Runtime, request: requests.List) -> Listed:
    directory = runtime.sessions
    chosen = directory.bound.values() if request.all else directory.active.values()
    oldest_first = sorted(chosen, key=lambda session: session.record.key)
    return Listed([session.snapshot() for session in oldest_first if session.is_bound])


def _events_of(runtime: Runtime, address: str | None) -> deque[Event]:
    directory = runtime.sessions
    return directory.find(address).record.events if address else directory.journal.events


async def read_events(runtime: Runtime, request: requests.ReadEvents) -> list[Event]:
    return list(after(_events_of(runtime, request.session), request.after))


async def follow_events(
    runtime: Runtime, request: requests.ReadEvents
) -> AsyncIterator[Subscribed | Event]:
    """A follower reads from the journal, so a slow one costs nothing until it falls off the end."""
    events, journal = _events_of(runtime, request.session), runtime.sessions.journal
    yield Subscribed(True, request.after)
    seen = max(request.after, journal.lost_event)
    while seen >= journal.lost_event:
        batch, seen = after(events, seen), max(seen, journal.event_seq)
        for event in batch:
            yield event
        await runtime.sessions.changes.until(lambda: journal.event_seq > seen)  # noqa: B023


async def read_scrollback(runtime: Runtime, request: requests.ReadScrollback) -> Scrollback:
    """The live rows are numbered as if they had scrolled off too."""
    session = runtime.sessions.find(request.session)
    stable, live = session.record.rows, session.live_rows()
    end = stable.next_id + len(live)
    if request.before is not None:
        if not (found := re.fullmatch("scr_([0-9A-F]{1,16})", request.before)):
            raise DlgtError("CURSOR_INVALID", "before must be a value that scrollback gave")
        end = max(min(end, int(found[1], 16)), stable.first_id)
    start = max(stable.first_id, end - min(request.lines, MAX_ROWS))
    lines = stable.read(start, end - start)
    lines += live[max(start - stable.next_id, 0) : max(end - stable.next_id, 0)]
    screen = session.terminal.screen
    before = f"scr_{start:X}" if start > stable.first_id else None
    return Scrollback(session.id, Size(screen.rows, screen.cols), lines, start > 0, before)


async def read_raw(runtime: Runtime, request: requests.ReadRaw) -> RawOutput:
    session = runtime.sessions.find(request.session)
    raw = session.terminal.raw
    start = min(max(request.after, raw.start), raw.end)
    data = raw.read(start, request.limit_bytes)
    end = start + len(data)
    return RawOutput(session.id, base64.b64encode(data).decode(), len(data), end, end < raw.end)
