"""The Sessions that the dashboard knows of, and their order."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from dlgt.protocol.overview import Row
from dlgt.protocol.replies import State

# The most recent to end stay in view, so that a failure is seen.
_ENDED_KEPT = 20
# Most urgent first.
GROUPS = ("blocked", "busy", "idle", "asleep", "ended")


def group_of(row: Row) -> str:
    state = row.session.state
    if state is State.IDLE:
        return "asleep" if row.session.asleep else "idle"
    return "ended" if state.is_terminal else "blocked" if state is State.BLOCKED else "busy"


@frozen
class Entry:
    row: Row
    branch: str  # the lines of the tree that lead to it


class Farm:
    def __init__(self) -> None:
        self.rows: dict[int, Row] = {}
        self.memory: dict[int, int] = {}

    def update(self, changed: Iterable[Row]) -> None:
        for row in changed:
            self.rows[row.key] = row
            if not row.keepers:
                self.memory.pop(row.key, None)
        ended = [row for row in self.rows.values() if row.session.state.is_terminal]
        for row in sorted(ended, key=lambda row: row.session.updated_at_ms)[:-_ENDED_KEPT]:
            del self.rows[row.key]
            self.memory.pop(row.key, None)

    def note_memory(self, measured: dict[int, int]) -> None:
        """A Session may have slept while it was being measured."""
        self.memory |= {
            key: size
            for key, size in measured.items()
            if key in self.rows and self.rows[key].keepers
        }

    def entries(self, wanted: str = "") -> list[Entry]:
        """A tree by parent, in which a family is as urgent as its most urgent member."""
        rows = {key: row for key, row in self.rows.items() if _matches(row, wanted.casefold())}
        children: dict[int | None, list[Row]] = {}
        urgency: dict[int, int] = {}
        for row in rows.values():
            children.setdefault(row.parent_key if row.parent_key in rows else None, []).append(row)
            rank, key = GROUPS.index(group_of(row)), row.key
            while key in rows and rank < urgency.get(key, len(GROUPS)):
                urgency[key], key = rank, rows[key].parent_key or -1

        def below(parent: int | None, indent: str) -> Iterator[Entry]:
            family = sorted(children.get(parent, ()), key=lambda row: (urgency[row.key], row.key))
            for row in family:
                branch, under = ("└ ", "  ") if row is family[-1] else ("├ ", "│ ")
                yield Entry(row, "" if parent is None else indent + branch)
                if row.key in children:
                    yield from below(row.key, "" if parent is None else indent + under)

        return list(below(None, ""))


def _matches(row: Row, wanted: str) -> bool:
    session = row.session
    return not wanted or any(
        wanted in text.casefold()
        for text in (session.alias, session.title, session.id, group_of(row), session.state)
    )
