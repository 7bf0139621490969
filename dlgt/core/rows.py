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
        self.next_id = 0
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
                ring[self.next_id % limit] = row
            self.next_id += 1

    def reset(self, reason: str) -> None:
        self.epoch += 1
        self.reset_reason = reason

    def read(self, start: int, count: int) -> list[str]:
        """Up to `count` rows from id `start`, which must not be below `first_id`."""
        stop = min(start + count, self.next_id)
        return [self._ring[row_id % self._limit] for row_id in range(start, stop)]
