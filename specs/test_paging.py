"""For any output and any budgets, the pages of `fetch` join up to exactly what happened.

The real `session.fetch` handler runs on a real store, and Sessions that have no processes.
Retention is small, so that gaps are common.
"""

import tempfile
from collections import defaultdict

import trio
import trio.testing
from attrs import evolve
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dlgt.core import inputs
from dlgt.core.journal import Retention
from dlgt.core.rows import StableRows
from dlgt.daemon.methods.fetch import fetch
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Blocker, State, Status, TextSource
from dlgt.protocol.requests import Fetch
from dlgt.protocol.wire import encode
from specs.in_process import open_runtime, open_session, submit
from specs.soak import SOAK

UNLIMITED = 10**6
seeded = settings(
    max_examples=60 + round(2000 * SOAK),
    derandomize=not SOAK,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def texts(draw):
    """Characters of every width, in UTF-8 and once escaped. Counting makes each offset unique."""
    unit = draw(st.sampled_from(["a", "é", "語", "😀", '"\\', "\n\x01", "a😀\x1f語"]))
    return "".join(f"{unit}{n}" for n in range(draw(st.sampled_from([0, 1, 3, 40, 200, 600]))))


which = st.integers(0, 2)
happenings = st.one_of(
    st.tuples(st.just("answer"), which, texts()),
    st.tuples(st.just("answer_often"), which, st.integers(2, 6)),
    st.tuples(st.just("scroll"), which, st.lists(texts(), max_size=3)),
    st.tuples(st.just("scroll"), which, st.integers(1, 30).map(lambda n: ["row", ""] * n)),
    st.tuples(st.just("retry"), which, st.sampled_from([1, 3, 70])),
    st.tuples(st.just("block"), which, texts()),
    st.tuples(st.just("wipe"), which, st.none()),
)
budgets = st.integers(1, 2200) | st.integers(600, 1300) | st.sampled_from([4096, 32768])
# Each step is what happens, and then the budget of the next call.
stories = st.lists(st.tuples(st.lists(happenings, max_size=3), budgets), min_size=3, max_size=10)
retentions = st.sampled_from(
    [(UNLIMITED,) * 3, (UNLIMITED, 2, UNLIMITED), (12, UNLIMITED, 20), (30, 3, 8)]
)


class World:
    """A daemon's Sessions, beside a full account of what happened in them."""

    def __init__(self, runtime):
        self.runtime, self.directory = runtime, runtime.sessions
        self.events, self.answers, self.rows = [], defaultdict(list), defaultdict(list)
        self.sessions = []

    async def open(self, number, max_rows):
        self.sessions.append(session := await open_session(self.runtime, str(number)))
        session.terminal.history = StableRows(max_rows)

    async def settle(self):
        await self.runtime.store.flush()
        self.events += self.directory.journal.every_event_after(len(self.events), UNLIMITED)

    def _begin(self, session):
        if session.state is State.IDLE:
            submit(session)

    async def happen(self, happenings):
        for name, number, detail in happenings:
            getattr(self, name)(self.sessions[number % len(self.sessions)], detail)
        await self.settle()

    def answer(self, session, text):
        self._begin(session)
        session.apply(inputs.Finished(Status.COMPLETED, text, TextSource.HOOK))
        session.apply(inputs.Quiescent())
        self.answers[session.id].append(text)

    def answer_often(self, session, count):
        for number in range(count):
            self.answer(session, f"answer {number}")

    def scroll(self, session, rows):
        session.rows.extend(rows)
        self.rows[session.id] += rows

    def retry(self, session, count):
        self._begin(session)
        for _ in range(count):
            session.apply(inputs.Retrying("overloaded"))

    def block(self, session, question):
        self._begin(session)
        session.terminal.screen.feed(f"\x1b[H{question[:300]}".replace("\n", "").encode())
        session.apply(inputs.Blocked(Blocker("question", question[:50])))

    def wipe(self, session, _):
        session.rows.reset("clear")


def line_of(reply):
    return b'{"ok":true,' + encode(reply)[1:] + b"\n"


class Reader:
    """A caller who keeps every piece, and checks each against what happened.

    After a gap it may be anywhere in that component; otherwise each piece must be the next.
    """

    def __init__(self, world, request):
        self.world, self.request = world, request
        self.next_event = None
        self.next_result = {}  # by Session: (execution_seq, byte offset)
        self.next_row = None  # (row id, byte offset)
        self.listed = set()
        self.has_more = False

    def start_from_now(self):
        self.next_event = len(self.world.events) + 1
        for session in self.world.sessions:
            self.next_result[session.id] = max(len(self.world.answers[session.id]), 1), 0

    async def read(self, budget):
        request = evolve(self.request, max_bytes=budget)
        if self.has_more:
            request = evolve(request, wait_ms=60_000)
        began = trio.current_time()
        try:
            reply = await fetch(self.world.runtime, request)
        except DlgtError as error:
            assert error.code == "INVALID_ARGUMENT"
            assert error.context["max_bytes"] > budget
            request = evolve(request, max_bytes=error.context["max_bytes"])
            reply = await fetch(self.world.runtime, request)
        assert trio.current_time() == began, "the call after has_more returns at once"
        assert len(line_of(reply)) <= request.max_bytes
        if request.cursor is not None:
            replay = await fetch(self.world.runtime, request)
            assert evolve(replay, cursor=reply.cursor) == reply
        self.take(reply)
        self.request, self.has_more = evolve(self.request, cursor=int(reply.cursor)), reply.has_more

    async def drain(self, budget):
        await self.read(budget)
        for _ in range(2000):
            if not self.has_more:
                return
            await self.read(budget)
        raise AssertionError("the pages never end")

    def take(self, reply):
        before = self.position()
        gaps = reply.gaps + [gap for bucket in reply.sessions for gap in bucket.gaps]
        assert (reply.reason == "gap") == bool(gaps)
        assert gaps or (reply.reason == "page_full") == reply.has_more
        assert len(reply.sessions) <= 32
        if reply.gaps:
            assert self.next_event <= self.world.directory.journal.lost_event
            self.next_event, self.listed = len(self.world.events) + 1, set()
        self.take_events(sorted((e for b in reply.sessions for e in b.events), key=lambda e: e.seq))
        for bucket in reply.sessions:
            self.listed.add(bucket.session.id)
            assert all(event.session_id == bucket.session.id for event in bucket.events)
            self.take_results(bucket)
            if bucket.screen:
                self.take_rows(bucket)
        # A listing moves past a Session whose result was lost meanwhile; the gap comes after it.
        passed_over = any(self.is_behind_retention(bucket.session.id) for bucket in reply.sessions)
        assert self.position() != before or not reply.has_more or gaps or passed_over, "no progress"

    def oldest_result(self, session_id):
        kept = self.world.directory.journal.retention.results
        return max(len(self.world.answers[session_id]) - kept, 0) + 1

    def is_behind_retention(self, session_id):
        return self.next_result[session_id][0] < self.oldest_result(session_id)

    def position(self):
        return self.next_event, dict(self.next_result), self.next_row, len(self.listed)

    def owed_events(self):
        owed = self.world.events[self.next_event - 1 :]
        return [event for event in owed if self.request.session in (None, event.session_id)]

    def take_events(self, events):
        assert len(events) <= 64
        assert events == self.owed_events()[: len(events)]
        if events:
            self.next_event = events[-1].seq + 1

    def take_results(self, bucket):
        session_id, answers = bucket.session.id, self.world.answers[bucket.session.id]
        if any(gap.component == "results" for gap in bucket.gaps):
            assert self.is_behind_retention(session_id), "a gap with nothing lost"
            oldest = self.oldest_result(session_id)
            self.next_result[session_id] = (len(answers) if self.request.session else oldest), 0
        assert len(bucket.results) <= 4
        for result in bucket.results:
            seq, offset = self.next_result[session_id]
            assert (result.execution_seq, result.final_text_offset) == (seq, offset)
            whole, piece = answers[seq - 1].encode(), result.final_text.encode()
            assert whole[offset:].startswith(piece)
            end = offset + len(piece)
            assert result.final_text_complete == (end == len(whole))
            self.next_result[session_id] = (seq + 1, 0) if end == len(whole) else (seq, end)

    def take_rows(self, bucket):
        screen, rows = bucket.screen, self.world.rows[bucket.session.id]
        if any(gap.component == "screen" for gap in bucket.gaps):
            first_id = self.world.directory.find(bucket.session.id).rows.first_id
            assert self.next_row[0] < first_id, "a gap with nothing lost"
            self.next_row = max(first_id, len(rows) - self.request.screen), 0
        assert len(screen.stable) <= self.request.screen
        if screen.fragment_before:
            assert screen.fragment_before.offset > 0
            self.take_fragment(screen.fragment_before, rows)
        for text in screen.stable:
            assert (text, 0) == (rows[self.next_row[0]], self.next_row[1])
            self.next_row = self.next_row[0] + 1, 0
        if screen.fragment_after:
            assert not screen.fragment_after.complete
            self.take_fragment(screen.fragment_after, rows)

    def take_fragment(self, fragment, rows):
        assert (fragment.row_id, fragment.offset) == self.next_row
        whole, piece = rows[fragment.row_id].encode(), fragment.text.encode()
        assert piece and whole[fragment.offset :].startswith(piece)
        end = fragment.offset + len(piece)
        assert fragment.complete == (end == len(whole))
        self.next_row = (fragment.row_id + 1, 0) if fragment.complete else (fragment.row_id, end)

    def assert_has_everything_of(self, sessions):
        assert self.owed_events() == []
        for session in sessions:
            assert session.id in self.listed
            assert self.next_result[session.id] == (len(self.world.answers[session.id]) + 1, 0)


def in_world(retention=(UNLIMITED,) * 3, sessions=3):
    max_events, max_results, max_rows = retention

    async def run(story):
        with tempfile.TemporaryDirectory() as home:
            async with open_runtime(home, Retention(max_events, max_results)) as runtime:
                world = World(runtime)
                for number in range(sessions):
                    await world.open(number, max_rows)
                await world.settle()
                await story(world)

    return lambda story: trio.run(run, story, clock=trio.testing.MockClock(autojump_threshold=0))


@seeded
@given(retentions, st.lists(happenings, max_size=4), stories, st.sampled_from([1, 5, 128]))
def test_pages_of_one_session_join_up(retention, past, story, max_rows):
    @in_world(retention, sessions=2)
    async def _(world):
        session = world.sessions[0]
        await world.happen(past)
        reader = Reader(world, Fetch(session=session.id, screen=max_rows))
        reader.start_from_now()
        rows = session.rows
        reader.next_row = max(rows.first_id, rows.next_id - max_rows), 0
        await reader.read(story[0][1])
        for happenings, budget in story:
            await world.happen(happenings)
            await reader.read(budget)
        await reader.drain(max(budget, 1500))
        reader.assert_has_everything_of([session])
        assert reader.next_row == (len(world.rows[session.id]), 0)


@seeded
@given(retentions, st.lists(happenings, max_size=4), stories, st.sampled_from([2, 3, 3, 3, 34]))
def test_pages_of_all_sessions_join_up(retention, past, story, sessions):
    @in_world(retention, sessions)
    async def _(world):
        await world.happen(past)
        reader = Reader(world, Fetch(all=True))
        reader.start_from_now()
        await reader.read(story[0][1])
        for happenings, budget in story:
            await world.happen(happenings)
            await reader.read(budget)
        await reader.drain(max(budget, 1500) if sessions < 32 else 32768)
        reader.assert_has_everything_of(world.sessions)


def test_all_pages_at_32_sessions_and_stays_a_baseline_until_the_last():
    @in_world(sessions=70)
    async def _(world):
        replies = [await fetch(world.runtime, Fetch(all=True))]
        while replies[-1].has_more:
            request = Fetch(all=True, cursor=int(replies[-1].cursor))
            replies.append(await fetch(world.runtime, request))
        pages = [(reply.reason, len(reply.sessions)) for reply in replies]
        assert pages == [("page_full", 32), ("page_full", 32), ("snapshot", 6)]


def test_losing_a_half_read_result_does_not_cut_the_start_off_another():
    @in_world((UNLIMITED, 1, UNLIMITED), sessions=2)
    async def _(world):
        first, second = world.sessions
        reader = Reader(world, Fetch(all=True))
        reader.start_from_now()
        await reader.drain(4096)
        world.answer(first, "a" * 5000)
        await world.settle()
        await reader.read(1500)
        world.answer(second, "b" * 5000)
        world.answer_often(first, 2)
        await world.settle()
        await reader.drain(4096)
        reader.assert_has_everything_of(world.sessions)
