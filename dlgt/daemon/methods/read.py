"""Reading Sessions and their terminals."""

import base64
import itertools
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

import trio

from dlgt.core.rows import MAX_ROWS
from dlgt.daemon.runtime import Runtime
from dlgt.protocol import requests
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Listed, RawOutput, Scrollback, Session, Shown, Size
from dlgt.store import sessions


async def show(runtime: Runtime, request: requests.Read) -> Shown:
    session = runtime.sessions.find(request.session)
    latest = session.record.latest_result()
    return Shown(session.snapshot(), latest.whole() if latest else None, session.shown_seq)


async def list_sessions(runtime: Runtime, request: requests.List) -> Listed:
    """With a limit, the newest. Either way, oldest first."""
    listed = []
    for described in itertools.islice(_newest_first(runtime, request), request.limit):
        listed.append(described)
        if len(listed) % 256 == 0:  # a year of Sessions must not hold up those that run
            await trio.lowlevel.checkpoint()
    return Listed(listed[::-1])


def _newest_first(runtime: Runtime, request: requests.List) -> Iterator[Session]:
    def is_wanted(described: Session | sessions.Row) -> bool:
        names = described.alias, described.alias[1:], described.title
        is_named = request.name is None or any(fnmatchcase(name, request.name) for name in names)
        return is_named and request.state in (None, described.state)

    active = {s.key: s for s in runtime.sessions.active.values() if s.record.last_event}
    if not (request.all or (request.state and request.state.is_terminal)):
        shown = (active[key].snapshot() for key in sorted(active, reverse=True))
        yield from (each for each in shown if is_wanted(each) and not each.state.is_terminal)
        return
    for row in sessions.newest_first(runtime.store.db):
        if row.key in active:
            yield from filter(is_wanted, [active[row.key].snapshot()])
        elif not row.is_live and is_wanted(row):
            yield row.parse()


async def read_scrollback(runtime: Runtime, request: requests.ReadScrollback) -> Scrollback:
    """The live rows are numbered as if they had scrolled off too."""
    session = runtime.sessions.find(request.session)
    stable, live = session.rows, session.live_rows()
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
