"""The daemons that share the store, and recovery after one that died.

Each holds a lock on a file of its own for as long as it lives, which is how others can tell.
"""

import contextlib
import fcntl
import os
from sqlite3 import Connection
from typing import NamedTuple

from attrs import evolve

from dlgt.core.journal import Retention
from dlgt.core.lifecycle import Announce
from dlgt.protocol.replies import Cause, Failure, Result, State, Status, TextSource
from dlgt.store import sessions, steps, turns
from dlgt.store.codec import now_ms

_DIED = "its daemon ended unexpectedly"


class Daemon(NamedTuple):
    id: str
    version: str
    socket: str


def hold_lock(directory: str, daemon: str) -> None:
    os.makedirs(directory, exist_ok=True)
    lock = os.open(os.path.join(directory, daemon), os.O_CREAT | os.O_RDWR, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)


def is_alive(directory: str, daemon: str) -> bool:
    try:
        with open(os.path.join(directory, daemon), "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def remove_lock(directory: str, daemon: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(os.path.join(directory, daemon))


def known(db: Connection) -> list[Daemon]:
    return list(map(Daemon._make, db.execute("SELECT id, version, socket FROM daemons")))


def newest_event(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0])


def register(db: Connection, daemon: Daemon) -> None:
    db.execute("INSERT INTO daemons VALUES (?, ?, ?)", daemon)


def retire(db: Connection, dead: str, heir: str) -> int:
    """End what a daemon left running, and say how many Sessions that was."""
    left = sessions.live_in(db, dead)
    for row in left:
        _end_session(db, row, heir)
    db.execute("DELETE FROM daemons WHERE id = ?", (dead,))
    return len(left)


def _end_session(db: Connection, row: sessions.Row, heir: str) -> None:
    """A prompt that had not started by the record may still have been delivered, so none runs."""
    now, newest = now_ms(), row.execution_seq
    snapshot = evolve(row.parse(), state=State.STOPPED, blocked_on=None, updated_at_ms=now)
    ending = steps.Step(
        session=row.key,
        daemon=heir,
        snapshot=snapshot,
        execution_seq=newest,
        announcement=Announce("session.stopped", reason=_DIED),
    )
    if not (unfinished := turns.unfinished(db, row.key)):
        steps.record(db, ending, Retention())
        return
    sessions.drop_notes(db, row.key)  # those may have been delivered too
    for turn, seq, origin, started_at_ms in unfinished:
        newest = seq or newest + 1
        result = Result(
            execution_seq=newest,
            status=Status.INTERRUPTED,
            origin=origin,
            final_text="",
            final_text_source=TextSource.MISSING,
            error=Failure(Cause.INTERRUPTED, _DIED),
            started_at_ms=started_at_ms or now,
            completed_at_ms=max(now, started_at_ms or now),
            usage=None,
        )
        announcement = Announce("session.stopped", newest, result.status, _DIED)
        step = evolve(ending, execution_seq=newest, announcement=announcement, turn=turn)
        steps.record(db, evolve(step, result=result), Retention())
