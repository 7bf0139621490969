"""What a Session's terminal showed: its stable rows, a stretch at a time, and its last screen."""

from sqlite3 import Connection

from attrs import frozen

from dlgt.core.rows import MAX_ROWS
from dlgt.store.codec import dump, load


@frozen(kw_only=True)
class Screen:
    next_row: int
    epoch: int
    reset_reason: str | None
    rows: int
    cols: int
    live: list[str]
    raw_end: int


def save(db: Connection, session: int, screen: Screen, new_rows: list[str]) -> None:
    db.execute("REPLACE INTO screens VALUES (?, ?)", (session, dump(screen)))
    if new_rows:
        text = "\n".join(new_rows).encode(errors="replace")
        db.execute("REPLACE INTO scrollback VALUES (?, ?, ?)", (session, screen.next_row, text))
        query = "DELETE FROM scrollback WHERE session = ? AND end_row <= ?"
        db.execute(query, (session, screen.next_row - MAX_ROWS))


def find(db: Connection, session: int) -> tuple[Screen, list[str]] | None:
    row = db.execute("SELECT screen FROM screens WHERE session = ?", (session,)).fetchone()
    if row is None:
        return None
    query = "SELECT text FROM scrollback WHERE session = ? ORDER BY end_row"
    rows = [line for (text,) in db.execute(query, (session,)) for line in text.decode().split("\n")]
    return load(row[0], Screen), rows[-MAX_ROWS:]
