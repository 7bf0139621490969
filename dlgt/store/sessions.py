"""Sessions: who owns each, what was chosen for it, and how it stands."""

from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from dlgt.core.spec import Spec
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Session
from dlgt.store.codec import dump, load


class Row(NamedTuple):
    key: int
    daemon: str
    is_live: bool
    alias: str
    title: str
    state: str
    execution_seq: int
    last_event: int
    last_result: int
    lost_result: int
    snapshot: str

    def parse(self) -> Session:
        return load(self.snapshot, Session)


_SELECT = f"SELECT {', '.join(Row._fields)} FROM sessions"


def _rows(db: Connection, rest: str, *values: object) -> Iterator[Row]:
    return map(Row._make, db.execute(f"{_SELECT} {rest}", values).fetchall())


def by_key(db: Connection, key: int) -> Row | None:
    return next(_rows(db, "WHERE key = ?", key), None)


def by_address(db: Connection, address: str) -> Row | None:
    """An alias means the last Session to have ended with it."""
    address = address.encode(errors="replace").decode()
    if address.startswith("@"):
        rest = "WHERE alias = ? AND NOT is_live ORDER BY last_event DESC LIMIT 1"
    else:
        rest = "WHERE key = (SELECT session FROM addresses WHERE id = ?)"
    return next(_rows(db, rest, address), None)


def newest_first(db: Connection) -> Iterator[Row]:
    """A page at a time, since a query left unfinished would pin the reader to an old commit."""
    before = 2**63 - 1
    while page := list(_rows(db, "WHERE key < ? ORDER BY key DESC LIMIT 64", before)):
        yield from page
        before = page[-1].key


def live_in(db: Connection, daemon: str) -> list[Row]:
    return list(_rows(db, "WHERE daemon = ? AND is_live", daemon))


def ended(db: Connection) -> list[int]:
    return [key for (key,) in db.execute("SELECT key FROM sessions WHERE NOT is_live")]


def spec_of(db: Connection, key: int) -> Spec:
    return load(db.execute("SELECT spec FROM specs WHERE session = ?", (key,)).fetchone()[0], Spec)


def save(db: Connection, key: int, daemon: str, snapshot: Session, execution_seq: int) -> None:
    db.execute(
        """INSERT INTO sessions
        (key, daemon, is_live, alias, title, state, updated_at_ms, execution_seq, snapshot)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE SET
        daemon = ?2, is_live = ?3, alias = ?4, state = ?6, updated_at_ms = ?7,
        execution_seq = ?8, snapshot = ?9""",
        (
            *(key, daemon, not snapshot.state.is_terminal, snapshot.alias, snapshot.title),
            *(snapshot.state, snapshot.updated_at_ms, execution_seq, dump(snapshot)),
        ),
    )


def save_identity(
    db: Connection, key: int, session_id: str, spec: Spec, execution_seq: int
) -> None:
    db.execute(
        """INSERT INTO addresses VALUES (?1, ?2, ?3)
        ON CONFLICT DO UPDATE SET session = ?2, after_execution = ?3 WHERE session != ?2""",
        (session_id, key, execution_seq),
    )
    db.execute("REPLACE INTO specs VALUES (?, ?)", (key, dump(spec)))


def has_answered_as(db: Connection, session_id: str) -> bool:
    """Whether a prompt has been completed under that id, so that its provider should have it."""
    query = """SELECT 1 FROM addresses JOIN turns USING (session) WHERE id = ?
        AND execution_seq > after_execution AND status = 'completed' AND origin = 'dlgt'"""
    return db.execute(query, (session_id,)).fetchone() is not None


def claim(db: Connection, key: int, last_event: int, daemon: str) -> None:
    """Take an ended Session, unless somebody has touched it since it was read."""
    taken = db.execute(
        "UPDATE sessions SET daemon = ?, is_live = 1"
        " WHERE key = ? AND last_event = ? AND NOT is_live",
        (daemon, key, last_event),
    )
    if not taken.rowcount:
        raise DlgtError("SESSION_UNAVAILABLE", "another call has just resumed or deleted it")


def delete(db: Connection, key: int) -> None:
    if not db.execute("DELETE FROM sessions WHERE key = ? AND NOT is_live", (key,)).rowcount:
        raise DlgtError("SESSION_UNAVAILABLE", "another call has just resumed or deleted it")
    db.execute("DELETE FROM positions WHERE scope = ?", (key,))


def works_under(db: Connection, directory: str, *, apart_from: int) -> bool:
    """Whether another Session, running or resumable, has its cwd there."""
    query = """SELECT 1 FROM specs WHERE session != ?
        AND instr(json_extract(spec, '$.cwd') || '/', ?) = 1"""
    return db.execute(query, (apart_from, f"{directory}/")).fetchone() is not None


def notes_of(db: Connection, key: int) -> dict[int, str]:
    return dict(db.execute("SELECT key, text FROM notes WHERE session = ? ORDER BY key", (key,)))


def add_note(db: Connection, key: int, note: int, text: str) -> None:
    db.execute("INSERT INTO notes VALUES (?, ?, ?)", (note, key, text))


def drop_notes(db: Connection, key: int, up_to: int = 2**63 - 1) -> None:
    db.execute("DELETE FROM notes WHERE session = ? AND key <= ?", (key, up_to))


def reserve_positions(db: Connection, scope: int, count: int) -> range:
    """Positions that no daemon has given out, or will."""
    (last,) = db.execute(
        "INSERT INTO positions VALUES (?1, ?2)"
        " ON CONFLICT DO UPDATE SET reserved = reserved + ?2 RETURNING reserved",
        (scope, count),
    ).fetchall()[0]
    return range(last - count + 1, last + 1)


def release_positions(db: Connection, unused: dict[int, range]) -> None:
    """This is what keeps positions small."""
    db.executemany(
        "UPDATE positions SET reserved = ? WHERE scope = ? AND reserved = ?",
        [(span.start - 1, scope, span.stop - 1) for scope, span in unused.items()],
    )
