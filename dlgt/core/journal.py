"""The events and results that the daemon retains."""

import itertools
from collections import deque
from collections.abc import Iterator, Reversible
from typing import Protocol, TypeVar

from attrs import define, evolve, field

from dlgt.core.lifecycle import Announce
from dlgt.core.rows import StableRows
from dlgt.protocol.replies import Event, Result, Usage

MAX_EVENTS = 50_000
MAX_RESULTS = 128
MAX_RESULT_BYTES = 16 * 1024 * 1024


@define
class KeptResult:
    """A result, with its text held as the bytes that `fetch` counts in."""

    seq: int  # its place among the results of every Session
    head: Result
    body: bytes

    def whole(self) -> Result:
        return evolve(self.head, final_text=self.body.decode())


@define(eq=False)
class Record:
    """One Session's share of the journal. Its `key` stays the same if the Session's id changes."""

    key: int
    rows: StableRows = field(factory=StableRows)
    events: deque[Event] = field(factory=deque)
    results: deque[KeptResult] = field(factory=deque)
    # The newest sequence numbers that retention has dropped.
    lost_event: int = 0
    lost_result: int = 0

    def result(self, execution_seq: int) -> KeptResult | None:
        newest_first = reversed(self.results)
        return next((r for r in newest_first if r.head.execution_seq == execution_seq), None)

    def meter(self, execution_seq: int, usage: Usage) -> None:
        if kept := self.result(execution_seq):
            kept.head = evolve(kept.head, usage=usage)


class Journal:
    def __init__(self, max_events: int = MAX_EVENTS, max_results: int = MAX_RESULTS) -> None:
        self.events: deque[Event] = deque()
        self.event_seq = 0
        self.result_seq = 0
        self._owners: deque[Record] = deque()
        self._keys = itertools.count(1)
        self._max_events = max_events
        self._max_results = max_results

    @property
    def lost_event(self) -> int:
        return self.event_seq - len(self.events)

    def open_record(self) -> Record:
        return Record(next(self._keys))

    def owner(self, event: Event) -> Record:
        return self._owners[event.seq - self.event_seq - 1]

    def announce(self, record: Record, session_id: str, what: Announce) -> None:
        self.event_seq += 1
        event = Event(
            seq=self.event_seq,
            type=what.type,
            session_id=session_id,
            execution_seq=what.execution_seq,
            result_status=what.result_status,
            reason=what.reason,
            attempt=what.attempt,
        )
        self.events.append(event)
        self._owners.append(record)
        record.events.append(event)
        if len(self.events) > self._max_events:
            self.events.popleft()
            oldest = self._owners.popleft()
            oldest.lost_event = oldest.events.popleft().seq

    def keep(self, record: Record, result: Result) -> KeptResult:
        self.result_seq += 1
        body = result.final_text.encode(errors="replace")
        kept = KeptResult(self.result_seq, evolve(result, final_text=""), body)
        results = record.results
        results.append(kept)
        size = sum(len(each.body) for each in results)
        # The newest stays whatever its size: nobody has had the chance to read it.
        while len(results) > self._max_results or (size > MAX_RESULT_BYTES and len(results) > 1):
            dropped = results.popleft()
            record.lost_result = dropped.seq
            size -= len(dropped.body)
        return kept


class _Sequenced(Protocol):
    @property
    def seq(self) -> int: ...


Item = TypeVar("Item", bound=_Sequenced)


def after(items: Reversible[Item], seq: int) -> Iterator[Item]:
    """The items past a sequence number, oldest first, without walking those before it."""
    return reversed(list(itertools.takewhile(lambda item: item.seq > seq, reversed(items))))
