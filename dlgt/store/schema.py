"""The tables, and opening a store of any version that this one can use."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from dlgt.protocol.errors import DlgtError

APPLICATION_ID = int.from_bytes(b"dlgt")
DAY_MS = 24 * 60 * 60 * 1000
_LOCK_SECONDS = 2
_DAMAGED = "it was left as it is; restore it, or move it away to start with an empty one"


class Migration(NamedTuple):
    """A released one is never edited. Its place in the list, from 1, is its version."""

    script: str
    # Whether a daemon of the version before can go on using the store afterwards.
    is_compatible: bool


def _keeping_totals(when: str, row: str, sign: str) -> str:
    sums = "runs completed duration_ms input cached output cost costed".split()  # noqa: SIM905
    return f"""CREATE TRIGGER "totals {when.lower()}" {when} ON turns BEGIN
    INSERT INTO totals SELECT day, harness, model, profile, {", ".join(sign + n for n in sums)}
    FROM shares WHERE key = {row}.key
    ON CONFLICT DO UPDATE SET {", ".join(f"{n} = {n} + excluded.{n}" for n in sums)}; END"""


_FIRST = f"""
CREATE TABLE oldest_compatible (version INTEGER NOT NULL);
INSERT INTO oldest_compatible VALUES (1);

CREATE TABLE daemons (id TEXT PRIMARY KEY, version TEXT NOT NULL, socket TEXT NOT NULL);

-- `daemon` is the last to run the Session, and owns it while `is_live`.
CREATE TABLE sessions (
    key INTEGER PRIMARY KEY, daemon TEXT NOT NULL, is_live INTEGER NOT NULL,
    alias TEXT NOT NULL, title TEXT NOT NULL, state TEXT NOT NULL, updated_at_ms INTEGER NOT NULL,
    execution_seq INTEGER NOT NULL, last_event INTEGER NOT NULL DEFAULT 0,
    last_result INTEGER NOT NULL DEFAULT 0, lost_result INTEGER NOT NULL DEFAULT 0,
    snapshot TEXT NOT NULL
);
CREATE INDEX sessions_by_daemon ON sessions (daemon);
CREATE INDEX sessions_by_alias ON sessions (alias);
CREATE INDEX sessions_by_loss ON sessions (lost_result) WHERE lost_result > 0;
CREATE TABLE specs (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, spec TEXT NOT NULL
);
-- A Session keeps answering to ids that its provider has since replaced.
CREATE TABLE addresses (
    id TEXT PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    after_execution INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX addresses_by_session ON addresses (session);
CREATE TABLE positions (scope INTEGER PRIMARY KEY, reserved INTEGER NOT NULL);
CREATE TABLE notes (
    key INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text TEXT NOT NULL
);

-- A turn is an accepted prompt. It has no execution_seq while it waits, and no result_seq, which
-- is that of the event that announced its result, until it ends.
CREATE TABLE turns (
    key INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    request_id TEXT, execution_seq INTEGER, origin TEXT NOT NULL DEFAULT 'dlgt',
    confirmed INTEGER NOT NULL DEFAULT 0, started_at_ms INTEGER, completed_at_ms INTEGER,
    result_seq INTEGER, status TEXT, text_source TEXT, text_bytes INTEGER, error TEXT,
    input_tokens INTEGER, cached_input_tokens INTEGER, output_tokens INTEGER, cost_usd REAL,
    harness TEXT, model TEXT, profile TEXT
);
CREATE UNIQUE INDEX turns_by_session ON turns (session, execution_seq);
CREATE UNIQUE INDEX turns_by_result ON turns (result_seq);
CREATE INDEX turns_by_end ON turns (completed_at_ms);
CREATE TABLE prompts (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, text BLOB);
CREATE TABLE answers (turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE, text BLOB);

-- Each result's share of the statistics, and the shares' sums by day, which the triggers keep.
CREATE VIEW shares AS SELECT
    key, completed_at_ms, completed_at_ms / {DAY_MS} AS day, harness,
    coalesce(model, '') AS model, coalesce(profile, '') AS profile,
    1 AS runs, status = 'completed' AS completed, completed_at_ms - started_at_ms AS duration_ms,
    coalesce(input_tokens, 0) AS input, coalesce(cached_input_tokens, 0) AS cached,
    coalesce(output_tokens, 0) AS output, coalesce(cost_usd, 0) AS cost, cost_usd NOT NULL AS costed
FROM turns WHERE completed_at_ms NOT NULL;
CREATE TABLE totals (
    day, harness, model, profile, runs, completed, duration_ms, input, cached, output, cost, costed,
    PRIMARY KEY (day, harness, model, profile)
) WITHOUT ROWID;
{_keeping_totals("BEFORE UPDATE", "OLD", "-")};
{_keeping_totals("AFTER UPDATE", "NEW", "+")};
{_keeping_totals("BEFORE DELETE", "OLD", "-")};

-- A receipt outlasts a deleted Session or turn, so that a retry still runs nothing.
CREATE TABLE receipts (
    request_id TEXT PRIMARY KEY, identity BLOB NOT NULL, daemon TEXT NOT NULL,
    number INTEGER NOT NULL, session INTEGER NOT NULL, turn INTEGER, steered INTEGER NOT NULL,
    window_ms INTEGER NOT NULL, expires_at_ms INTEGER, given TEXT NOT NULL
);
CREATE INDEX receipts_by_turn ON receipts (turn);
CREATE INDEX receipts_by_expiry ON receipts (expires_at_ms);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, event TEXT NOT NULL
);
CREATE INDEX events_by_session ON events (session);
CREATE TABLE activity (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    execution_seq INTEGER NOT NULL, type TEXT NOT NULL, fields TEXT
);
CREATE INDEX activity_by_session ON activity (session);

CREATE TABLE screens (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, screen TEXT NOT NULL
);
CREATE TABLE scrollback (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, end_row INTEGER NOT NULL,
    text BLOB NOT NULL, PRIMARY KEY (session, end_row)
);
"""
MIGRATIONS = [Migration(_FIRST, is_compatible=False)]


def unavailable(path: str, why: object, **context: object) -> DlgtError:
    return DlgtError("STORE_UNAVAILABLE", f"cannot use the store {path}: {why}", **context)


def connect(path: str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False)
    db.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=FULL; PRAGMA cache_size=-512;")
    return db


def open_current(
    path: str,
    has_other_users: Callable[[sqlite3.Connection], bool],
    migrations: Sequence[Migration] = MIGRATIONS,
) -> sqlite3.Connection:
    """Create or migrate the store. One that cannot be used is left exactly as it is."""
    try:
        if not os.path.exists(path):  # closing a file would drop this process's locks on it
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        db = connect(path)
        if version_of(db, path, len(migrations)) < len(migrations):
            db.execute("PRAGMA journal_mode=WAL")
            with db:
                db.execute("BEGIN IMMEDIATE")
                _migrate(db, path, has_other_users, migrations)
    except (sqlite3.OperationalError, OSError) as error:
        raise unavailable(path, error) from None
    except sqlite3.DatabaseError as error:
        raise unavailable(path, error, hint=_DAMAGED) from None
    return db


def examine(path: str) -> tuple[int, int]:
    """Check every page, without writing. Returns the version and the number of Sessions."""
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?mode=ro", uri=True)) as db:
            version = version_of(db, path)
            if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            return version, version and db.execute("SELECT count(*) FROM sessions").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise unavailable(path, error, hint=_DAMAGED) from None


def version_of(db: sqlite3.Connection, path: str, ours: int = len(MIGRATIONS)) -> int:
    """Raises unless it is empty, or a store that this version can use."""
    kind, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and kind != APPLICATION_ID:
        raise unavailable(path, "it is another program's database", hint="move it away")
    if version > ours and db.execute("SELECT * FROM oldest_compatible").fetchone()[0] > ours:
        raise unavailable(path, f"its format {version} is a newer dlgt's", hint="dlgt update")
    return int(version)


def _migrate(
    db: sqlite3.Connection,
    path: str,
    has_other_users: Callable[[sqlite3.Connection], bool],
    migrations: Sequence[Migration],
) -> None:
    found = version_of(db, path, len(migrations))  # again: another daemon may have been first
    for version, migration in enumerate(migrations[found:], found + 1):
        if found and not migration.is_compatible and has_other_users(db):
            hint = "let its Sessions finish and stop it; `dlgt list --all-versions` shows them"
            raise unavailable(path, "an older daemon still needs its format", hint=hint)
        for statement in migration.script.split(";\n"):  # `executescript` would commit
            db.execute(statement)
        if not migration.is_compatible:
            db.execute("UPDATE oldest_compatible SET version = ?", (version,))
        db.execute(f"PRAGMA user_version = {version}")
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
