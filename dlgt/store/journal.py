"""Reading events and results.

A commit is visible to the reader a moment before the daemon hears of it. Every read here stops at
what the daemon has heard, so a result is never seen beside the state from before it.
"""

import heapq
from collections.abc import Iterator
from sqlite3 import Connection

from dlgt.core.journal import KeptResult, Retention
from dlgt.protocol.replies import Event
from dlgt.store import turns
from dlgt.store.codec import load
from dlgt.store.daemons import newest_event
from dlgt.store.steps import Watermarks


def _events(db: Connection, rest: str, *values: object) -> Iterator[tuple[int, Event]]:
    rows = db.execute(f"SELECT seq, session, event FROM events {rest}", values).fetchall()
    return ((session, load(event, Event, seq=seq)) for seq, session, event in rows)


class StoredJournal:
    """Of the Sessions that one daemon runs, or has run."""

    def __init__(self, db: Connection, daemon: str, retention: Retention) -> None:
        self.db = db
        self.daemon = daemon
        self.retention = retention
        self.event_seq = newest_event(db)

    @property
    def lost_event(self) -> int:
        return max(self.event_seq - self.retention.events, 0)

    def keys_after(self, key: int, count: int) -> list[int]:
        query = "SELECT key FROM sessions WHERE daemon = ? AND key > ? ORDER BY key LIMIT ?"
        return [key for (key,) in self.db.execute(query, (self.daemon, key, count))]

    def events_after(self, seq: int, count: int) -> Iterator[tuple[int, Event]]:
        rest = """CROSS JOIN sessions ON key = session
            WHERE seq > ? AND seq <= ? AND daemon = ? ORDER BY seq LIMIT ?"""
        return _events(self.db, rest, seq, self.event_seq, self.daemon, count)

    def every_event_after(self, seq: int, count: int) -> list[Event]:
        """Whichever daemon wrote it."""
        rest = "WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
        return [event for _, event in _events(self.db, rest, seq, self.event_seq, count)]

    def results_after(self, seq: int, count: int) -> Iterator[tuple[int, int, KeptResult | None]]:
        values = seq, self.event_seq, self.daemon, count
        kept = self.db.execute(
            f"""SELECT session, {turns.RESULT_COLUMNS} FROM turns
            CROSS JOIN sessions ON sessions.key = session WHERE result_seq > ? AND result_seq <= ?
            AND result_seq > lost_result AND daemon = ? ORDER BY result_seq LIMIT ?""",
            values,
        ).fetchall()
        lost = self.db.execute(
            """SELECT lost_result, key FROM sessions INDEXED BY sessions_by_loss
            WHERE lost_result > 0 AND lost_result > ? AND lost_result <= ? AND daemon = ?
            ORDER BY lost_result LIMIT ?""",
            values,
        ).fetchall()
        return heapq.merge(
            ((row[2], row[0], turns.kept_result(self.db, row[1:])) for row in kept),
            ((lost_result, key, None) for lost_result, key in lost),
            key=lambda owed: owed[0],
        )


class StoredRecord:
    """Of one Session."""

    __slots__ = ("_journal", "key", "last_event", "last_result", "lost_result")

    def __init__(self, journal: StoredJournal, key: int) -> None:
        self._journal = journal
        self.key = key
        self.last_event = self.last_result = self.lost_result = 0

    def advance(self, marks: Watermarks) -> None:
        self.last_event, self.last_result, self.lost_result = marks
        self._journal.event_seq = max(self._journal.event_seq, self.last_event)

    def has_lost_events_after(self, seq: int) -> bool:
        if seq >= self._journal.lost_event:
            return False
        return any(event.seq <= self._journal.lost_event for event in self.events_after(seq, 1))

    def events_after(self, seq: int, count: int) -> Iterator[Event]:
        rest = "WHERE session = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
        found = _events(self._journal.db, rest, self.key, seq, self.last_event, count)
        return (event for _, event in found)

    def _results(self, rest: str, *values: object) -> Iterator[KeptResult]:
        # The plus keeps SQLite from walking every Session's results instead.
        where = f"WHERE session = ? AND +result_seq <= ? {rest}"
        return turns.results(self._journal.db, where, self.key, self.last_result, *values)

    def results_after(self, seq: int, count: int) -> Iterator[KeptResult]:
        if seq >= self.last_result:
            return iter(())
        rest = """AND execution_seq > coalesce((SELECT execution_seq FROM turns WHERE session = ?1
            AND +result_seq <= ? ORDER BY execution_seq DESC LIMIT 1), 0)
            ORDER BY execution_seq LIMIT ?"""
        return self._results(rest, seq, count)

    def latest_result(self, up_to: int = 2**63 - 1) -> KeptResult | None:
        rest = "AND +result_seq <= ? ORDER BY execution_seq DESC LIMIT 1"
        return next(self._results(rest, up_to), None)

    def result(self, execution_seq: int) -> KeptResult | None:
        return next(self._results("AND execution_seq = ?", execution_seq), None)

    def executions_after(self, execution_seq: int, count: int, *, newest: bool) -> list[KeptResult]:
        rest = f"AND execution_seq > ? ORDER BY execution_seq {'DESC' if newest else ''} LIMIT ?"
        return list(self._results(rest, execution_seq, count))
