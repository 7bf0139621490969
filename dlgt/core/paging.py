"""One page of `fetch`: what follows a set of watermarks, within a budget of bytes."""

import heapq
from collections.abc import Iterable, Mapping
from typing import Protocol

from attrs import define, evolve, field, frozen

from dlgt.core.budget import Budget
from dlgt.core.cursors import Marks
from dlgt.core.journal import Journal, KeptResult, Record, after
from dlgt.core.screen_page import ScreenPage
from dlgt.protocol.replies import Bucket, Event, Fetched, Gap, Runtime, Session, State
from dlgt.protocol.wire import encode

MAX_EVENTS, MAX_RESULTS, MAX_SESSIONS = 64, 4, 32
DEFAULT_ROWS = 128


class Subject(Protocol):
    """A Session, as far as paging needs to know it."""

    record: Record

    def snapshot(self) -> Session: ...

    def live_rows(self) -> list[str]: ...


@frozen
class OneSession:
    subject: Subject
    max_rows: int | None  # None leaves the screen out

    def present(self) -> Marks:
        """The marks of a caller who has seen everything so far."""
        record = self.subject.record
        return Marks(
            event=record.events[-1].seq if record.events else record.lost_event,
            result=record.results[-1].seq if record.results else 0,
            row=record.rows.next_id,
            epoch=record.rows.epoch,
        )

    def baseline(self) -> Marks:
        """The marks from which the latest result and the last rows follow."""
        now, rows = self.present(), self.subject.record.rows
        row = max(rows.first_id, rows.next_id - (self.max_rows or 0))
        return evolve(now, result=max(now.result - 1, 0), row=row)

    def page(self, marks: Marks, max_bytes: int) -> "Page":
        record, page = self.subject.record, Page(marks, Budget(max_bytes))
        # Only what was lost starts again from a baseline; the rest is still owed to the caller.
        gaps, baseline = [], self.baseline()
        if record.lost_event > marks.event:
            page.report_lost_events(baseline.event)
        if record.lost_result > marks.result:
            gaps.append(Gap("results"))
            page.move(result=baseline.result)
        if self.max_rows is not None and record.rows.first_id > marks.row:
            gaps.append(Gap("screen"))
            page.move(row=baseline.row, row_offset=0)

        session = self.subject.snapshot()
        blocked = session.state is State.BLOCKED
        screen = None
        if blocked or self.max_rows is not None:
            screen = ScreenPage(record.rows, page.marks, page.budget)
        empty = screen.render() if screen else None
        bucket = Bucket(session=session, events=[], results=[], screen=empty, gaps=gaps)
        if not page.open(record, bucket):
            return page
        page.add_results((self.subject, kept) for kept in after(record.results, page.marks.result))
        page.add_events((self.subject, event) for event in after(record.events, page.marks.event))
        if screen:
            if blocked:  # the question matters more than what led up to it
                screen.add_live(self.subject.live_rows())
            if self.max_rows and not screen.add_stable(self.max_rows):
                page.has_more = True
            if not blocked:
                screen.add_live(self.subject.live_rows())
            page.move(row=screen.row, row_offset=screen.row_offset, epoch=record.rows.epoch)
            page.buckets[record] = evolve(bucket, screen=screen.render())
        return page


@frozen
class AllSessions:
    journal: Journal
    subjects: Mapping[int, Subject]  # by record key

    def baseline(self) -> Marks:
        event, result = self.journal.event_seq, self.journal.result_seq
        return Marks(event=event, result=result, listed=0, listed_result=result)

    def page(self, marks: Marks, max_bytes: int) -> "Page":
        page = Page(marks, Budget(max_bytes))
        if marks.listed is not None and max(self.subjects, default=0) > marks.listed:
            self._list_sessions(page, marks.listed)
            return page
        page.move(listed=None)
        if self.journal.lost_event > marks.event:
            # Any Session may have changed unseen, so all are listed again. Results are still owed.
            page.report_lost_events(self.journal.event_seq)
            page.move(listed=0, listed_result=0)
            self._list_sessions(page, 0)
            return page
        page.add_results(
            heapq.merge(
                *(self._owed(subject, marks) for subject in self.subjects.values()),
                key=lambda owed: owed[1].seq if owed[1] else owed[0].record.lost_result,
            )
        )
        owners = (
            (self.subjects.get(self.journal.owner(event).key), event)
            for event in after(self.journal.events, marks.event)
        )
        page.add_events((subject, event) for subject, event in owners if subject)
        return page

    @staticmethod
    def _owed(subject: Subject, marks: Marks) -> list[tuple[Subject, KeptResult | None]]:
        """A Session's undelivered results, after a None if some of them were dropped."""
        lost = [None] * (subject.record.lost_result > marks.result)
        return [(subject, kept) for kept in (*lost, *after(subject.record.results, marks.result))]

    def _list_sessions(self, page: "Page", listed: int) -> None:
        for key in sorted(key for key in self.subjects if key > listed):
            if not self._list_session(page, self.subjects[key]):
                page.has_more = True
                return
            page.move(listed=key)
        page.move(listed=None)
        journal, marks = self.journal, page.marks
        page.has_more = journal.event_seq > marks.event or journal.result_seq > marks.result

    @staticmethod
    def _list_session(page: "Page", subject: Subject) -> bool:
        """With the result that was latest when the listing began; newer ones follow as changes."""
        record, newest = subject.record, page.marks.listed_result
        if latest := next((r for r in reversed(record.results) if r.seq <= newest), None):
            return page.add_result(subject, latest)
        if 0 < record.lost_result <= newest:
            return page.report_lost_results(subject)
        return page.bucket(subject) is not None


def envelope_bytes(runtime: Runtime, position: int) -> int:
    """The most that the command's output line takes, apart from a page's content."""
    # Others may mint positions while a call waits, so its own can have more digits.
    empty = Fetched(
        runtime=runtime,
        reason="page_full",
        has_more=False,
        gaps=[],
        cursor=f"{position}000",
        sessions=[],
    )
    return len(encode(empty)) + len('"ok":true,\n')


def working_budget(
    view: OneSession | AllSessions, marks: Marks, refused: int, overhead: int
) -> int:
    """A budget that is seen to make progress, and still does if the snapshot grows a little."""
    budget = refused
    while any(view.page(marks, size - overhead).is_stuck(marks) for size in (budget - 128, budget)):
        budget += max(64, budget // 8)
    return budget


@define
class Page:
    marks: Marks
    budget: Budget
    buckets: dict[Record, Bucket] = field(factory=dict)
    gaps: list[Gap] = field(factory=list)
    has_more: bool = False

    def move(self, **marks: int | None) -> None:
        self.marks = evolve(self.marks, **marks)  # type: ignore[arg-type]

    @property
    def has_gap(self) -> bool:
        return bool(self.gaps) or any(bucket.gaps for bucket in self.buckets.values())

    @property
    def has_news(self) -> bool:
        return any(
            bucket.events
            or bucket.results
            or (bucket.screen and (bucket.screen.stable or bucket.screen.fragment_before))
            for bucket in self.buckets.values()
        )

    def is_stuck(self, start: Marks) -> bool:
        """The budget is too small for the envelope, or for it and a step forward."""
        if self.budget.left < 0 or (self.has_more and not self.buckets):
            return True
        return self.has_more and evolve(self.marks, epoch=start.epoch) == start

    def report_lost_events(self, newest: int) -> None:
        self.gaps.append(Gap("events"))
        self.budget.left -= len(encode(self.gaps[0]))
        self.move(event=newest)

    def open(self, record: Record, bucket: Bucket) -> bool:
        if len(self.buckets) < MAX_SESSIONS and self.budget.spend(bucket):
            self.buckets[record] = bucket
            return True
        self.has_more = True
        return False

    def bucket(self, subject: Subject) -> Bucket | None:
        if subject.record not in self.buckets:
            empty = Bucket(session=subject.snapshot(), events=[], results=[], gaps=[])
            self.open(subject.record, empty)
        return self.buckets.get(subject.record)

    def add_result(self, subject: Subject, kept: KeptResult) -> bool:
        """Add as much of a result as fits, and say whether that was the rest of it."""
        offset = self.marks.result_offset if self.marks.partial_result == kept.seq else 0
        if not (bucket := self.bucket(subject)):
            return False
        empty = evolve(kept.head, final_text_offset=offset, final_text_complete=False)
        if (text := self.budget.spend_on_text(empty, kept.body, offset)) is None:
            self.budget.close()
            return False
        end = offset + len(text.encode())
        complete = end == len(kept.body)
        bucket.results.append(evolve(empty, final_text=text, final_text_complete=complete))
        partial_result, result_offset = (0, 0) if complete else (kept.seq, end)
        self.move(partial_result=partial_result, result_offset=result_offset)
        return complete

    def add_results(self, owed: Iterable[tuple[Subject, KeptResult | None]]) -> None:
        for count, (subject, kept) in enumerate(owed):
            if count >= MAX_RESULTS or not (
                self.add_result(subject, kept) if kept else self.report_lost_results(subject)
            ):
                self.has_more = True
                return
            self.move(result=kept.seq if kept else subject.record.lost_result)

    def report_lost_results(self, subject: Subject) -> bool:
        gap, bucket = Gap("results"), self.bucket(subject)
        if not (bucket and self.budget.spend(gap)):
            return False
        bucket.gaps.append(gap)
        return True

    def add_events(self, owed: Iterable[tuple[Subject, Event]]) -> None:
        for count, (subject, event) in enumerate(owed):
            bucket = self.bucket(subject) if count < MAX_EVENTS else None
            if not (bucket and self.budget.spend(event)):
                if bucket:
                    self.budget.close()
                self.has_more = True
                return
            bucket.events.append(event)
            self.move(event=event.seq)
