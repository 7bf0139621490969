"""What `follow` replays: prompts, messages, tool calls, requests and results."""

import json
from collections.abc import Mapping
from sqlite3 import Connection
from typing import Any, NamedTuple

from dlgt.store.codec import dump

_BATCH = 64


class Item(NamedTuple):
    """A prompt or a result that has no `fields` is in its turn."""

    seq: int
    session: int
    session_id: str
    execution_seq: int
    type: str
    fields: dict[str, Any] | None


def add(
    db: Connection,
    session: int,
    execution_seq: int,
    kind: str,
    fields: Mapping[str, object] | None = None,
) -> None:
    query = "INSERT INTO activity (session, execution_seq, type, fields) VALUES (?, ?, ?, ?)"
    db.execute(query, (session, execution_seq, kind, fields and dump(fields)))


def after(db: Connection, seq: int, session: int | None) -> list[Item]:
    rows = db.execute(
        f"""SELECT seq, session, json_extract(snapshot, '$.id'), activity.execution_seq, type,
        fields FROM activity CROSS JOIN sessions ON key = session
        WHERE seq > ? {"AND session = ?" if session else ""} ORDER BY seq LIMIT {_BATCH}""",
        (seq, session) if session else (seq,),
    )
    return [Item._make([*row[:-1], row[-1] and json.loads(row[-1])]) for row in rows]


def newest(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(seq), 0) FROM activity").fetchone()[0])


def start_of(db: Connection, session: int, execution_seq: int) -> int | None:
    first = after(db, before_execution(db, session, execution_seq), session)[:1]
    return first[0].seq if first else None


def before_execution(db: Connection, session: int, execution_seq: int) -> int:
    """The seq after which that execution's items come."""
    query = """SELECT seq FROM activity WHERE session = ? AND execution_seq < ?
        ORDER BY seq DESC LIMIT 1"""
    return int((db.execute(query, (session, execution_seq)).fetchone() or [0])[0])
