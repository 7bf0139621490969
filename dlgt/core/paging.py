"""One page of `fetch`: what follows a set of watermarks, within a budget of bytes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from attrs import define, evolve, field, frozen

from dlgt.core.budget import Budget
from dlgt.core.cursors import Marks
from dlgt.core.journal import Journal, KeptResult, Record
from dlgt.core.rows import StableRows
from dlgt.core.screen_page import ScreenPage
from dlgt.protocol.replies import Bucket, Event, Fetched, Gap, Runtime, Session, State
from dlgt.protocol.wire import encode

MAX_EVENTS, MAX_RESULTS, MAX_SESSIONS = 64, 4, 32
DEFAULT_ROWS = 128


class Subject(Protocol):
    """A Session, as far as paging needs to know it."""

    @property
    def record(self) -> Record: ...

    @property
    def rows(self) -> StableRows: ...

    def snapshot(self) -> Session: ...

    def live_rows(self) -> list[str]: ...


@frozen
class OneSession:
    subject: Subject
    max_rows: int | None  # None leaves the screen out

    def present(self) -> Marks:
        """The marks of a caller who has seen everything so far."""
        record, rows = self.subject.record, self.subject.rows
        return Marks(
            event=record.last_event, result=record.last_result, row=rows.next_id, epoch=rows.epoch
        )

    def baseline(self) -> Marks:
        """The marks from which the latest result and the last rows follow."""
        now, rows = self.present(), self.subject.rows
        row = max(rows.first_id, rows.next_id - (self.max_rows or 0))
        return evolve(now, result=max(now.result - 1, self.subject.record.lost_result), row=row)

    def page(self, marks: Marks, max_bytes: int) -> Page:
        record, rows, page = self.subject.record, self.subject.rows, Page(marks, Budget(max_bytes))
        # Only what was lost starts again from a baseline; the rest is still owed to the caller.
        gaps, baseline = [], self.baseline()
        if record.has_lost_events_after(marks.event):
            page.report_lost_events(baseline.event)
        if record.lost_result > marks.result:
            gaps.append(Gap("results"))
            page.move(result=baseline.result)
        if self.max_rows is not None and not rows.first_id <= marks.row <= rows.next_id:
            gaps.append(Gap("screen"))
            page.move(row=baseline.row, row_offset=0)

        session = self.subject.snapshot()
        blocked = session.state is State.BLOCKED
        screen = None
        if blocked or self.max_rows is not None:
            screen = ScreenPage(rows, page.marks, page.budget)
        empty = screen.render() if screen else None
        bucket = Bucket(session=session, events=[], results=[], screen=empty, gaps=gaps)
        if not page.open(record.key, bucket):
            return page
        results = record.results_after(page.marks.result, MAX_RESULTS + 1)
        page.add_results((self.subject, kept) for kept in results)
        events = record.events_after(page.marks.event, MAX_EVENTS + 1)
        page.add_events((self.subject, event) for event in events)
        if screen:
            if blocked:  # the question matters more than what led up to it
                screen.add_live(self.subject.live_rows())
            if self.max_rows and not screen.add_stable(self.max_rows):
                page.has_more = True
            if not blocked:
                screen.add_live(self.subject.live_rows())
            page.move(row=screen.row, row_offset=screen.row_offset, epoch=rows.epoch)
            page.buckets[record.key] = evolve(bucket, screen=screen.render())
        return page


@frozen
class AllSessions:
    journal: Journal
    subject: Callable[[int], Subject]  # by record key

    def baseline(self) -> Marks:
        newest = self.journal.event_seq
        return Marks(event=newest, result=newest, listed=0, listed_result=newest)

    def page(self, marks: Marks, max_bytes: int) -> Page:
        journal, page = self.journal, Page(marks, Budget(max_bytes))
        if marks.listed is not None and journal.keys_after(marks.listed, 1):
            self._list_sessions(page, marks.listed)
            return page
        page.move(listed=None)
        if journal.lost_event > marks.event:
            # Any Session may have changed unseen, so all are listed again. Results are still owed.
            page.report_lost_events(journal.event_seq)
            page.move(listed=0, listed_result=0)
            self._list_sessions(page, 0)
            return page
        results = journal.results_after(marks.result, MAX_RESULTS + 1)
        page.add_results((self.subject(key), kept) for _, key, kept in results)
        events = journal.events_after(marks.event, MAX_EVENTS + 1)
        page.add_events((self.subject(key), event) for key, event in events)
        return page

    def _list_sessions(self, page: Page, listed: int) -> None:
        for key in self.journal.keys_after(listed, MAX_SESSIONS + 1):
            if not self._list_session(page, self.subject(key)):
                page.has_more = True
                return
            page.move(listed=key)
        page.move(listed=None)
        events = self.journal.events_after(page.marks.event, 1)
        page.has_more = any(events) or any(self.journal.results_after(page.marks.result, 1))

    @staticmethod
    def _list_session(page: Page, subject: Subject) -> bool:
        """With the result that was latest when the listing began; newer ones follow as changes."""
        record, newest = subject.record, page.marks.listed_result
        if (latest := record.latest_result(newest)) and latest.seq > record.lost_result:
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
    buckets: dict[int, Bucket] = field(factory=dict)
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

    def open(self, key: int, bucket: Bucket) -> bool:
        if len(self.buckets) < MAX_SESSIONS and self.budget.spend(bucket):
            self.buckets[key] = bucket
            return True
        self.has_more = True
        return False

    def bucket(self, subject: Subject) -> Bucket | None:
        if (key := subject.record.key) not in self.buckets:
            empty = Bucket(session=subject.snapshot(), events=[], results=[], gaps=[])
            self.open(key, empty)
        return self.buckets.get(key)

    def add_result(self, subject: Subject, kept: KeptResult) -> bool:
        """Add as much of a result as fits, and say whether that was the rest of it."""
        offset = self.marks.result_offset if self.marks.partial_result == kept.seq else 0
        if not (bucket := self.bucket(subject)):
            return False
        empty = evolve(kept.head, final_text_offset=offset, final_text_complete=False)
        if (text := self.budget.spend_on_text(empty, partial(kept.read, offset))) is None:
            self.budget.close()
            return False
        end = offset + len(text.encode())
        complete = end == kept.size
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
