"""What each request id was used for."""

from sqlite3 import Connection

from attrs import frozen

from dlgt.core.cursors import Marks
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Session
from dlgt.store.codec import dump, load, now_ms

# Within one daemon's life, this many stay good however old they are.
MAX_RECEIPTS = 1024
CLEARED_EVERY = 64  # requests


@frozen(kw_only=True)
class Ticket:
    """A request, and its place among those that this daemon has seen."""

    request_id: str
    identity: bytes
    daemon: str
    number: int


@frozen(kw_only=True)
class Given:
    """The part of a receipt that never changes."""

    snapshot: Session
    cursor: int = 0
    marks: Marks = Marks()
    launched: bool = False
    waited: bool = False  # the Session was busy


@frozen(kw_only=True)
class Acceptance:
    identity: bytes
    session: int
    turn: int | None  # a note and a fork have none
    steered: bool
    given: Given


def find(db: Connection, request_id: str, ticket: Ticket | None = None) -> Acceptance | None:
    """With a ticket, only if it should still be replayed."""
    now, daemon, number = (now_ms(), ticket.daemon, ticket.number) if ticket else (0, "", 0)
    row = db.execute(
        """SELECT identity, session, turn, steered, given FROM receipts WHERE request_id = ?
        AND (expires_at_ms IS NULL OR expires_at_ms > ? OR (daemon = ? AND number >= ?))""",
        (request_id, now, daemon, number - MAX_RECEIPTS),
    ).fetchone()
    if row is None:
        return None
    identity, session, turn, steered, given = row
    return Acceptance(
        identity=identity, session=session, turn=turn, steered=steered, given=load(given, Given)
    )


def add(db: Connection, ticket: Ticket, acceptance: Acceptance, window_ms: int) -> None:
    if find(db, ticket.request_id, ticket):
        message = "another version's daemon has just accepted that request id; try again"
        raise DlgtError("RPC_UNAVAILABLE", message)
    expires_at_ms = None if acceptance.turn else now_ms() + window_ms
    db.execute(
        "REPLACE INTO receipts VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?, ?)",
        (
            *(ticket.request_id, ticket.identity, ticket.daemon, ticket.number),
            *(acceptance.session, acceptance.turn, window_ms, expires_at_ms),
            dump(acceptance.given),
        ),
    )


def join(db: Connection, request_id: str, turn: int) -> None:
    """The request's prompt has become part of another turn."""
    db.execute(
        """UPDATE receipts SET turn = ?1, steered = 1, expires_at_ms = window_ms +
        (SELECT completed_at_ms FROM turns WHERE key = ?1) WHERE request_id = ?2""",
        (turn, request_id),
    )


def remove(db: Connection, request_id: str) -> None:
    db.execute("DELETE FROM receipts WHERE request_id = ?", (request_id,))


def remove_expired(db: Connection, latest: Ticket) -> None:
    """A few at a time, so that no commit waits for many. Another daemon's are left to it."""
    db.execute(
        """DELETE FROM receipts WHERE rowid IN (
            SELECT rowid FROM receipts WHERE expires_at_ms < ?1 AND CASE daemon
                WHEN ?2 THEN number < ?3 ELSE daemon NOT IN (SELECT id FROM daemons) END
            LIMIT ?4
        )""",
        (now_ms(), latest.daemon, latest.number - MAX_RECEIPTS, 4 * CLEARED_EVERY),
    )
