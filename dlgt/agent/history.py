"""Every conversation, in one SQLite file that workers of different versions may share."""

import json
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection

import cattrs

from dlgt.agent.entries import Entry, Note, Opening, Outcome, Reply, Said, as_text
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.wire import encode
from dlgt.store.schema import Migration, open_current
from dlgt.store.store import Store

Numbered = tuple[int, Entry]

FILE_NAME = "conversations.sqlite"
# A new kind of entry, or a new field, needs no migration: a worker passes over what it does not
# know. Migrations must be compatible, since nothing says whether an older worker is running.
_MIGRATIONS = (
    Migration(
        """
        CREATE TABLE oldest_compatible (version INTEGER NOT NULL);
        INSERT INTO oldest_compatible VALUES (1);
        CREATE TABLE conversations (key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
        CREATE TABLE entries (
            conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
            position INTEGER NOT NULL,
            execution INTEGER NOT NULL,
            kind TEXT NOT NULL,
            body TEXT NOT NULL,
            PRIMARY KEY (conversation, position)
        );
        CREATE INDEX openings ON entries (conversation, position) WHERE kind = 'opening'
        """,
        is_compatible=True,
    ),
)
_KINDS: dict[str, type[Entry]] = {
    "said": Said,
    "reply": Reply,
    "outcome": Outcome,
    "note": Note,
    "opening": Opening,
}
_NAMES = {cls: name for name, cls in _KINDS.items()}
_converter = cattrs.Converter(detailed_validation=False)


class History:
    """Changes are made in the order of asking, even if the caller is cancelled meanwhile."""

    def __init__(self, home: Path) -> None:
        path = str(home / FILE_NAME)
        self.store = Store(path, open_current(path, lambda db: True, _MIGRATIONS))

    async def create(self) -> str:
        return await self.store.commit(_create)

    async def find(self, name: str) -> str:
        await self.store.commit(lambda db: _key(db, name))
        return name

    async def delete(self, name: str) -> None:
        query = "DELETE FROM conversations WHERE id = ?"
        await self.store.commit(lambda db: db.execute(query, (name,)).rowcount)

    async def fork(self, name: str, up_to: int | None) -> str:
        """The copy counts its executions afresh, so what it inherits is its execution 0."""

        def work(db: Connection) -> str:
            source, copy = _key(db, name), _create(db)
            db.execute(
                """INSERT INTO entries (conversation, position, execution, kind, body)
                SELECT :copy, position, 0, kind, body FROM entries
                WHERE conversation = :source AND position <= (
                    SELECT max(position) FROM entries
                    WHERE conversation = :source AND (:up_to IS NULL OR execution <= :up_to))""",
                {"copy": _key(db, copy), "source": source, "up_to": up_to},
            )
            return copy

        return await self.store.commit(work)

    async def append(self, name: str, execution: int, entries: Sequence[Entry]) -> int:
        """Returns the first one's position."""
        return await self.store.commit(lambda db: _append(db, _key(db, name), execution, entries))

    async def extend(self, name: str, execution: int, entries: Sequence[Entry]) -> list[Numbered]:
        """Append, and return what the latest opening covers, however much lies before that."""

        def work(db: Connection) -> list[Numbered]:
            _append(db, key := _key(db, name), execution, entries)
            latest = db.execute(
                """SELECT body FROM entries INDEXED BY openings
                WHERE conversation = ? AND kind = 'opening' ORDER BY position DESC LIMIT 1""",
                (key,),
            ).fetchone()
            return list(_read(db, key, json.loads(latest[0])["start"] if latest else 0))

        return await self.store.commit(work)

    async def search(self, name: str, start: int, text: str, count: int) -> list[tuple[int, str]]:
        """The first `count` entries from `start` that hold the text, in any case."""

        def work(db: Connection) -> list[tuple[int, str]]:
            found = []
            for position, entry in _read(db, _key(db, name), start):
                if text.casefold() in (shown := as_text(entry)).casefold():
                    found.append((position, shown))
                if len(found) == count:
                    break
            return found

        return await self.store.read_aside(work)


def _create(db: Connection) -> str:
    db.execute("INSERT INTO conversations (id) VALUES (?)", (name := str(uuid.uuid4()),))
    return name


def _key(db: Connection, name: str) -> int:
    if not (row := db.execute("SELECT key FROM conversations WHERE id = ?", (name,)).fetchone()):
        raise DlgtError("NOT_FOUND", f"no conversation {name[:80]} is stored")
    return int(row[0])


def _append(db: Connection, key: int, execution: int, entries: Sequence[Entry]) -> int:
    query = "SELECT coalesce(max(position), 0) + 1 FROM entries WHERE conversation = ?"
    (first,) = db.execute(query, (key,)).fetchone()
    db.executemany(
        """INSERT INTO entries (conversation, position, execution, kind, body)
        VALUES (?, ?, ?, ?, ?)""",
        [
            (key, position, execution, _NAMES[type(entry)], encode(entry).decode())
            for position, entry in enumerate(entries, first)
        ],
    )
    return int(first)


def _read(db: Connection, key: int, start: int) -> Iterator[Numbered]:
    rows = db.execute(
        """SELECT position, kind, body FROM entries
        WHERE conversation = ? AND position >= ? ORDER BY position""",
        (key, start),
    )
    for position, kind, body in rows:
        if kind in _KINDS:
            yield position, _converter.structure(json.loads(body), _KINDS[kind])
