"""`server.overview`: the streams that `dlgt top` draws from.

After the reply, a line has the Sessions that have changed; or, if one was named, its screen.
"""

from collections.abc import AsyncIterator, Callable, Iterable

import trio
from attrs import frozen

from dlgt.changes import Changes
from dlgt.daemon.directory import Directory
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol import replies

# What changes faster than this is sent as one line.
_FRAME_SECONDS = 0.1
# Nothing announces a helper process, or usage that comes after its result.
_SECOND_LOOK_SECONDS = 2
_SPENT = """SELECT coalesce(sum(input_tokens + output_tokens), 0), sum(cost_usd)
    FROM turns WHERE session = ?"""


@frozen(kw_only=True)
class Overview:
    session: str | None = None


@frozen(kw_only=True)
class Row:
    key: int
    parent_key: int | None
    session: replies.Session
    attached: bool
    began_at_ms: int | None  # of the active execution
    tokens: int
    cost_usd: float | None
    keepers: list[int]  # the pids that all its processes descend from


@frozen
class Rows:
    rows: list[Row]
    max_awake: int


@frozen
class LiveScreen:
    lines: list[str]


async def overview(runtime: Runtime, request: Overview) -> AsyncIterator[object]:
    session = runtime.sessions.find(request.session, starting_too=True) if request.session else None
    yield replies.Subscribed(True, runtime.sessions.journal.event_seq)
    watch = _ScreenWatch(session) if session else _FarmWatch(runtime)
    while True:
        yield watch.news()
        await trio.sleep(_FRAME_SECONDS)
        await watch.until_news()


class _FarmWatch:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._directory = runtime.sessions
        self._seen: dict[Session, object] = {}
        self._keepers: dict[int, Session] = {}
        # When each Session that has just changed is due its second look.
        self._recent: dict[Session, float] = {}

    def _look(self) -> dict[Session, object]:
        return {
            s: (s.shown, s.asleep, s.lease is None, len(s.inbox.waiting))
            for s in self._directory.active.values()
        }

    def news(self) -> Rows:
        now, seen, keepers = trio.current_time(), self._look(), dict(self._directory.keepers)
        changed = {s for s in seen.keys() | self._seen.keys() if seen.get(s) != self._seen.get(s)}
        changed |= {session for _, session in keepers.items() ^ self._keepers.items()}
        due = {session for session, time in self._recent.items() if time <= now}
        self._recent = {s: time for s, time in self._recent.items() if s not in due}
        self._recent |= {s: now + _SECOND_LOOK_SECONDS for s in changed if s.is_supervised}
        self._seen, self._keepers = seen, keepers
        return Rows(_rows(self._directory, changed | due), self._runtime.admission.max_awake)

    async def until_news(self) -> None:
        directory = self._directory
        with trio.move_on_at(min(self._recent.values(), default=float("inf"))):
            await _until(lambda: self._look() != self._seen, directory.published, directory.changes)


def _rows(directory: Directory, sessions: Iterable[Session]) -> list[Row]:
    keepers: dict[Session, list[int]] = {}
    for pid, owner in directory.keepers.items():
        keepers.setdefault(owner, []).append(pid)
    return [_row(session, keepers.get(session, [])) for session in sessions]


def _row(session: Session, keepers: list[int]) -> Row:
    tokens, cost_usd = session.directory.store.db.execute(_SPENT, (session.key,)).fetchone()
    execution = session.lifecycle.execution
    return Row(
        key=session.key,
        parent_key=session.spec.ancestors[-1] if session.spec.ancestors else None,
        session=session.snapshot(),
        attached=session.lease is not None,
        began_at_ms=execution.started_at_ms if execution else None,
        tokens=tokens,
        cost_usd=cost_usd,
        keepers=keepers,
    )


class _ScreenWatch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._terminal, self._drawn = session.terminal, 0

    def news(self) -> LiveScreen:
        self._terminal = self._session.terminal
        self._drawn = self._terminal.raw.end
        return LiveScreen(self._terminal.screen.live_rows())

    async def until_news(self) -> None:
        session, terminal = self._session, self._terminal

        def has_changed() -> bool:
            """A Session that has slept wakes with another terminal."""
            is_replaced = session.is_supervised and session.terminal is not terminal
            return is_replaced or terminal.raw.end != self._drawn

        await _until(has_changed, terminal.changes, session.changes)


async def _until(holds: Callable[[], bool], *sources: Changes) -> None:
    async def watch(source: Changes) -> None:
        await source.until(holds)
        tasks.cancel_scope.cancel()

    async with trio.open_nursery() as tasks:
        for source in sources:
            tasks.start_soon(watch, source)
