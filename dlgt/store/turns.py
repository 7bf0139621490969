"""Turns: each accepted prompt, from waiting to its result."""

from collections.abc import Iterator
from functools import partial
from sqlite3 import Connection
from typing import Any, NamedTuple

import attrs

from dlgt.core.journal import KeptResult, Retention
from dlgt.protocol.replies import Failure, Origin, Result, Session, Status, TextSource, Usage
from dlgt.store.codec import dump, load

_SHORT_ANSWER_BYTES = 1024 * 1024
RESULT_COLUMNS = """turns.key, result_seq, text_bytes, turns.execution_seq, status, origin,
    text_source, error, started_at_ms, completed_at_ms,
    input_tokens, cached_input_tokens, output_tokens, cost_usd"""


class Progress(NamedTuple):
    execution_seq: int | None
    confirmed: bool


def add(db: Connection, key: int, session: int, prompt: str | None, request_id: str | None) -> None:
    query = "INSERT INTO turns (key, session, request_id) VALUES (?, ?, ?)"
    db.execute(query, (key, session, request_id))
    if prompt is not None:
        add_prompt(db, key, prompt)


def add_prompt(db: Connection, key: int, prompt: str) -> None:
    db.execute(
        "INSERT OR IGNORE INTO prompts VALUES (?, ?)", (key, prompt.encode(errors="replace"))
    )


def remove(db: Connection, key: int) -> None:
    db.execute("DELETE FROM turns WHERE key = ?", (key,))


def start(db: Connection, key: int, execution_seq: int, origin: Origin, at_ms: int) -> None:
    query = "UPDATE turns SET execution_seq = ?, origin = ?, started_at_ms = ? WHERE key = ?"
    db.execute(query, (execution_seq, origin, at_ms, key))


def confirm(db: Connection, key: int) -> None:
    db.execute("UPDATE turns SET confirmed = 1 WHERE key = ?", (key,))


def finish(db: Connection, key: int, ran_in: Session, result_seq: int, result: Result) -> None:
    text, error = result.final_text.encode(errors="replace"), result.error and dump(result.error)
    start(db, key, result.execution_seq, result.origin, result.started_at_ms)
    db.execute(
        """UPDATE turns SET result_seq = ?, status = ?, text_source = ?, text_bytes = ?, error = ?,
        completed_at_ms = ?, harness = ?, model = ?, profile = ? WHERE key = ?""",
        (
            *(result_seq, result.status, result.final_text_source, len(text), error),
            *(result.completed_at_ms, ran_in.harness, ran_in.model, ran_in.profile, key),
        ),
    )
    db.execute("INSERT INTO answers VALUES (?, ?)", (key, text))
    query = "UPDATE receipts SET expires_at_ms = ? + window_ms WHERE turn = ?"
    db.execute(query, (result.completed_at_ms, key))


def meter(db: Connection, session: int, execution_seq: int, usage: Usage) -> None:
    db.execute(
        """UPDATE turns SET input_tokens = ?, cached_input_tokens = ?, output_tokens = ?,
        cost_usd = ? WHERE session = ? AND execution_seq = ?""",
        (*attrs.astuple(usage), session, execution_seq),
    )


def newest_beyond(db: Connection, session: int, retention: Retention) -> int:
    """The newest result that `fetch` no longer serves. The last one stays whatever its size."""
    newest_first = db.execute(
        """SELECT result_seq, text_bytes FROM turns WHERE session = ? AND result_seq NOT NULL
        ORDER BY execution_seq DESC LIMIT ?""",
        (session, retention.results + 1),
    )
    total = 0
    for count, (result_seq, size) in enumerate(newest_first.fetchall()):
        total += size
        if count == retention.results or (count and total > retention.result_bytes):
            return int(result_seq)
    return 0


def progress(db: Connection, key: int) -> Progress | None:
    row = db.execute("SELECT execution_seq, confirmed FROM turns WHERE key = ?", (key,)).fetchone()
    return Progress(*row) if row else None


def unfinished(db: Connection, session: int) -> list[tuple[int, int | None, Origin, int | None]]:
    """Key, execution_seq, origin and start of the active turn, then of those that wait."""
    rows = db.execute(
        """SELECT key, execution_seq, origin, started_at_ms FROM turns
        WHERE session = ? AND result_seq IS NULL ORDER BY execution_seq IS NULL, key""",
        (session,),
    )
    return [(key, seq, Origin(origin), started) for key, seq, origin, started in rows]


def results(db: Connection, rest: str, *values: object) -> Iterator[KeptResult]:
    rows = db.execute(f"SELECT {RESULT_COLUMNS} FROM turns {rest}", values).fetchall()
    return (kept_result(db, row) for row in rows)


def kept_result(db: Connection, row: tuple[Any, ...]) -> KeptResult:
    key, result_seq, size, execution_seq, status, origin, source, error, start, end, *usage = row
    head = Result(
        execution_seq=execution_seq,
        status=Status(status),
        origin=Origin(origin),
        final_text="",
        final_text_source=TextSource(source),
        error=error and load(error, Failure),
        started_at_ms=start,
        completed_at_ms=end,
        usage=None if usage[0] is None else Usage(*usage),
    )
    return KeptResult(result_seq, head, size, partial(_read_answer, db, key, size))


def _read_answer(db: Connection, key: int, size: int, offset: int, count: int) -> bytes:
    """Python 3.15 keeps a reference for each blob ever opened, so one is only for long texts."""
    if size <= max(count, _SHORT_ANSWER_BYTES):
        (text,) = db.execute("SELECT text FROM answers WHERE turn = ?", (key,)).fetchone()
        return bytes(text[offset : offset + count])
    with db.blobopen("answers", "text", key, readonly=True) as answer:
        answer.seek(offset)
        return answer.read(count)


def request_of(db: Connection, session: int, execution_seq: int) -> tuple[str | None, str | None]:
    """The prompt, and the request id."""
    prompt, request_id = db.execute(
        """SELECT text, request_id FROM turns LEFT JOIN prompts ON turn = key
        WHERE session = ? AND execution_seq = ?""",
        (session, execution_seq),
    ).fetchone() or (None, None)
    return None if prompt is None else prompt.decode(), request_id


def request_id_of(db: Connection, session: int, execution_seq: int) -> str | None:
    query = "SELECT request_id FROM turns WHERE session = ? AND execution_seq = ?"
    request_id: str | None = db.execute(query, (session, execution_seq)).fetchone()[0]
    return request_id


def has_conversation(db: Connection, session: int) -> bool:
    """Turns that have been pruned are taken to have been one."""
    query = """SELECT 1 FROM turns WHERE session = ?1 AND (confirmed OR origin != 'dlgt')
        UNION ALL SELECT 1 FROM sessions WHERE key = ?1 AND lost_result > 0"""
    return db.execute(query, (session,)).fetchone() is not None


def tokens_by_execution(db: Connection, session: int) -> dict[int, int]:
    query = """SELECT execution_seq, input_tokens + output_tokens FROM turns
        WHERE session = ? AND input_tokens NOT NULL"""
    return dict(db.execute(query, (session,)))


def prunable(db: Connection, session: int, keep: int, before_ms: int) -> tuple[int, int]:
    """How many results are past the newest `keep` and ended before a time, and the last's seq."""
    count, newest = db.execute(
        """SELECT count(*), max(execution_seq) FROM (
            SELECT execution_seq, completed_at_ms FROM turns
            WHERE session = ? AND result_seq NOT NULL ORDER BY execution_seq DESC LIMIT -1 OFFSET ?
        ) WHERE completed_at_ms < ?""",
        (session, keep, before_ms),
    ).fetchone()
    return count, newest or 0


def prune(db: Connection, session: int, up_to: int) -> None:
    """Delete the executions up to that one, with their events and activity."""
    values = session, up_to
    gone = "DELETE FROM turns WHERE session = ? AND execution_seq <= ? RETURNING result_seq"
    lost = max((seq for (seq,) in db.execute(gone, values)), default=0)
    db.execute("DELETE FROM activity WHERE session = ? AND execution_seq <= ?", values)
    db.execute("DELETE FROM events WHERE session = ? AND seq < ?", (session, lost))
    query = "UPDATE sessions SET lost_result = max(lost_result, ?) WHERE key = ?"
    db.execute(query, (lost, session))
