"""Writing down one step of a Session's lifecycle: its state, its event and any result."""

from sqlite3 import Connection
from typing import NamedTuple

import attrs
from attrs import frozen

from dlgt.core.journal import Retention
from dlgt.core.lifecycle import Announce, Execution
from dlgt.protocol.replies import Result, Session
from dlgt.store import activity, sessions, turns
from dlgt.store.codec import dump


@frozen(kw_only=True)
class Step:
    session: int
    daemon: str
    snapshot: Session
    execution_seq: int
    announcement: Announce
    turn: int | None = None
    began: Execution | None = None
    result: Result | None = None
    keep_turns: int | None = None


class Watermarks(NamedTuple):
    last_event: int = 0
    last_result: int = 0
    lost_result: int = 0


def record(db: Connection, step: Step, retention: Retention) -> Watermarks:
    key, lost = step.session, 0
    sessions.save(db, key, step.daemon, step.snapshot, step.execution_seq)
    fields = attrs.asdict(step.announcement, filter=lambda _, value: value is not None)
    event = dump(fields | {"session_id": step.snapshot.id})
    seq = db.execute("INSERT INTO events (session, event) VALUES (?, ?)", (key, event)).lastrowid
    assert seq
    if step.turn and step.began:
        turns.start(db, step.turn, step.began.seq, step.began.origin, step.began.started_at_ms)
        activity.add(db, key, step.began.seq, "prompt")
    if step.announcement.type == "session.blocked" and (blocker := step.snapshot.blocked_on):
        asked = {"request": seq, "kind": blocker.kind, "summary": blocker.summary}
        activity.add(db, key, step.execution_seq, "blocked", asked)
    if step.turn and step.result:
        turns.finish(db, step.turn, step.snapshot, seq, step.result)
        if step.result.usage:
            turns.meter(db, key, step.result.execution_seq, step.result.usage)
        activity.add(db, key, step.result.execution_seq, "result")
        lost = turns.newest_beyond(db, key, retention)
        if step.keep_turns:
            turns.prune(db, key, step.result.execution_seq - step.keep_turns)
    return Watermarks._make(
        db.execute(
            """UPDATE sessions SET last_event = ?, last_result = max(last_result, ?),
            lost_result = max(lost_result, ?) WHERE key = ?
            RETURNING last_event, last_result, lost_result""",
            (seq, seq if step.result else 0, lost, key),
        ).fetchall()[0]
    )
