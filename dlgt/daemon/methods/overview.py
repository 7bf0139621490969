"""`server.overview`: a stream of the Sessions that change or, if one is named, of its screen."""

import math
from collections.abc import AsyncIterator, Sequence

import trio

from dlgt.changes import Changes
from dlgt.daemon.directory import Directory
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol.overview import LiveScreen, Row, Rows
from dlgt.protocol.replies import Subscribed
from dlgt.protocol.requests import Overview

# What changes faster than this is sent as one line.
_FRAME_SECONDS = 0.1
# Nothing announces a helper process, or usage that comes after its result.
_SECOND_LOOK_SECONDS = 2
_SPENT = """SELECT coalesce(sum(input_tokens + output_tokens), 0), sum(cost_usd)
    FROM turns WHERE session = ?"""


async def overview(runtime: Runtime, request: Overview) -> AsyncIterator[object]:
    directory = runtime.sessions
    session = directory.find(request.session, starting_too=True) if request.session else None
    yield Subscribed(True, directory.journal.event_seq)
    watch = _ScreenWatch(session) if session else _FarmWatch(directory)
    while True:
        sources = watch.sources()
        counts = [source.count for source in sources]
        if news := watch.news():
            yield news
        await trio.sleep(_FRAME_SECONDS)
        with trio.move_on_at(watch.next_look()):
            await _until_any_changes(sources, counts)


async def _until_any_changes(sources: Sequence[Changes], counts: Sequence[int]) -> None:
    async def watch(source: Changes, count: int) -> None:
        await source.until(lambda: source.count != count)
        tasks.cancel_scope.cancel()

    async with trio.open_nursery() as tasks:
        for source, count in zip(sources, counts, strict=True):
            tasks.start_soon(watch, source, count)


class _FarmWatch:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._seen: dict[Session, object] | None = None
        self._activity = directory.activity.count
        self._second_looks: dict[Session, float] = {}

    def sources(self) -> list[Changes]:
        return [self._directory.changes, self._directory.published, self._directory.activity]

    def next_look(self) -> float:
        return min(self._second_looks.values(), default=math.inf)

    def news(self) -> Rows | None:
        directory, now = self._directory, trio.current_time()
        keepers: dict[Session, list[int]] = {}
        for pid, owner in directory.keepers.items():
            keepers.setdefault(owner, []).append(pid)
        seen: dict[Session, object] = {
            s: (s.shown, s.asleep, s.lease, len(s.inbox.waiting), keepers.get(s))
            for s in directory.active.values()
        }
        is_first, before, self._seen = self._seen is None, self._seen or {}, seen
        changed = {s for s in seen.keys() | before.keys() if seen.get(s) != before.get(s)}

        due = {session for session, time in self._second_looks.items() if time <= now}
        looks = {s: time for s, time in self._second_looks.items() if s not in due}
        later = now + _SECOND_LOOK_SECONDS
        if self._activity != directory.activity.count:  # work moves tokens and memory
            self._activity = directory.activity.count
            looks = {s: later for s in seen if s.lifecycle.execution} | looks
        self._second_looks = looks | {s: later for s in changed if s.is_supervised}

        rows = [_row(session, keepers.get(session, [])) for session in changed | due]
        return Rows(directory.journal.event_seq, rows) if rows or is_first else None


def _row(session: Session, keepers: list[int]) -> Row:
    tokens, cost_usd = session.directory.store.db.execute(_SPENT, (session.key,)).fetchone()
    execution = session.lifecycle.execution
    return Row(
        key=session.key,
        parent_key=session.spec.ancestors[-1] if session.spec.ancestors else None,
        session=session.snapshot(),
        attached=session.lease is not None,
        began_at_ms=execution.started_at_ms if execution else None,
        tokens=tokens + session.usage_so_far.tokens,
        cost_usd=cost_usd,
        keepers=keepers,
    )


class _ScreenWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._sent: object = None

    def sources(self) -> list[Changes]:
        """A Session that has slept wakes with another terminal."""
        return [self._session.terminal.changes, self._session.changes]

    def next_look(self) -> float:
        return math.inf

    def news(self) -> LiveScreen | None:
        if (lines := self._session.terminal.screen.styled_rows()) == self._sent:
            return None
        self._sent = lines
        return LiveScreen(self._session.directory.journal.event_seq, lines)
