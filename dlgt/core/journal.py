"""Events and results, as paging needs to see them."""

from collections.abc import Callable, Iterable
from typing import Protocol

from attrs import evolve, frozen

from dlgt.protocol.replies import Event, Result


@frozen
class Retention:
    """How far back `fetch` goes: events in all, and results and their bytes for each Session."""

    events: int = 50_000
    results: int = 128
    result_bytes: int = 16 * 1024 * 1024


@frozen
class KeptResult:
    """A result whose text is read a piece at a time, in the bytes that `fetch` counts in."""

    seq: int  # that of the event that announced it
    head: Result
    size: int
    read: Callable[[int, int], bytes]

    def whole(self) -> Result:
        return evolve(self.head, final_text=self.read(0, self.size).decode())


class Record(Protocol):
    """One Session's share. Its `key` stays the same if the Session's id changes."""

    key: int
    last_event: int
    last_result: int
    lost_result: int  # the newest that is beyond retention

    def has_lost_events_after(self, seq: int) -> bool: ...

    def events_after(self, seq: int, count: int) -> Iterable[Event]: ...

    def results_after(self, seq: int, count: int) -> Iterable[KeptResult]: ...

    def latest_result(self, up_to: int) -> KeptResult | None: ...


class Journal(Protocol):
    """All of one daemon's Sessions. Items come with the key of their Session."""

    event_seq: int

    @property
    def lost_event(self) -> int: ...

    def keys_after(self, key: int, count: int) -> list[int]: ...

    def events_after(self, seq: int, count: int) -> Iterable[tuple[int, Event]]: ...

    def results_after(self, seq: int, count: int) -> Iterable[tuple[int, int, KeptResult | None]]:
        """Seq, key and result. A None stands for a Session's results that are beyond retention."""
