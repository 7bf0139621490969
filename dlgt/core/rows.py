"""The rows that have scrolled off a Session's screen and can no longer change."""

from collections.abc import Iterable

MAX_ROWS = 10_000


class StableRows:
    """The newest rows, each with an id that is never reused.

    An epoch is a stretch of rows that read as one transcript. A new one begins when the program
    wipes its history or is replaced; the rows before it stay readable.
    """

    def __init__(self, limit: int = MAX_ROWS) -> None:
        self._limit = limit
        self._ring: list[str] = []
        self._origin = self.next_id = 0
        self.epoch = 1
        self.reset_reason: str | None = None

    @property
    def first_id(self) -> int:
        return self.next_id - len(self._ring)

    def extend(self, rows: Iterable[str]) -> None:
        ring, limit = self._ring, self._limit
        for row in rows:
            if len(ring) < limit:
                ring.append(row)
            else:
                ring[(self.next_id - self._origin) % limit] = row
            self.next_id += 1

    def restore(self, rows: list[str], next_id: int) -> None:
        """Begin with rows that were stored. `next_id` is the one after their last."""
        self._origin = self.next_id = next_id - len(rows)
        self.extend(rows)

    def reset(self, reason: str) -> None:
        self.epoch += 1
        self.reset_reason = reason

    def read(self, start: int, count: int) -> list[str]:
        """Up to `count` rows from id `start`, which must not be below `first_id`."""
        stop = min(start + count, self.next_id)
        places = range(start - self._origin, stop - self._origin)
        return [self._ring[place % self._limit] for place in places]
