"""v1's figures for what `fetch` serves."""

import pytest

from dlgt.core.cursors import ALL, Cursors, Marks
from dlgt.core.inputs import Finished, Quiescent, Retrying
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Status
from specs.in_process import open_runtime, open_session, submit

MIB = 1024 * 1024


@pytest.mark.parametrize(
    ("texts", "served"),
    [
        (["ok"] * 130, list(range(3, 131))),
        (["é" * 4 * MIB] * 2, [1, 2]),
        (["é" * 4 * MIB] * 2 + ["x"], [2, 3]),
        (["x", "x" * 17 * MIB], [2]),
    ],
    ids=["128 results", "16 MiB", "no more", "always the newest"],
)
async def test_fetch_serves_the_newest_results_and_the_store_keeps_all(tmp_path, texts, served):
    async with open_runtime(tmp_path) as runtime:
        record = (session := await open_session(runtime)).record
        for text in texts:
            submit(session)
            session.apply(Finished(Status.COMPLETED, text))
            session.apply(Quiescent())
        await runtime.store.flush()
        kept = record.results_after(record.lost_result, 1000)
        assert [result.head.execution_seq for result in kept] == served
        assert [result.whole().final_text for result in record.results_after(0, 1000)] == texts


async def test_fetch_serves_50000_events_and_each_session_knows_what_it_lost(tmp_path):
    async with open_runtime(tmp_path) as runtime:
        quiet, noisy = await open_session(runtime, "quiet"), await open_session(runtime, "noisy")
        submit(noisy)
        await runtime.store.flush()
        skip_ahead = "UPDATE sqlite_sequence SET seq = 50000 WHERE name = 'events'"
        await runtime.store.commit(lambda db: db.execute(skip_ahead).rowcount)
        noisy.apply(Retrying("overloaded"))
        await runtime.store.flush()
        assert runtime.sessions.journal.lost_event == 1
        lost = [s.record.has_lost_events_after(seq) for s in (quiet, noisy) for seq in (0, 1)]
        assert lost == [True, False, False, False]


@pytest.mark.parametrize(
    ("scopes", "oldest"),
    [([1] * 65, (1, 2)), ([ALL] * 257, (ALL, 2)), ([1, 1, *range(2, 4097)], (1, 2))],
    ids=["64 for a Session", "256 for all", "4096 in total"],
)
def test_the_oldest_positions_expire(scopes, oldest):
    cursors = Cursors()
    for scope in scopes:
        cursors.grant(scope, range(1, 1000))
    for number, scope in enumerate(scopes):
        cursors.mint(scope, Marks(event=number))
    assert cursors.marks(*oldest) == Marks(event=1)
    with pytest.raises(DlgtError, match="no longer held"):
        cursors.marks(oldest[0], 1)
