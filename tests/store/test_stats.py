from dlgt.core import inputs
from dlgt.protocol.replies import Status, Usage
from dlgt.store import stats
from dlgt.store.schema import DAY_MS
from specs.in_process import open_runtime, open_session, submit


async def test_since_is_exact_on_either_side_of_a_days_end(tmp_path, monkeypatch):
    ends = [DAY_MS - 1, DAY_MS, DAY_MS + 1, 2 * DAY_MS - 1, 2 * DAY_MS, 9 * DAY_MS]
    async with open_runtime(tmp_path) as runtime:
        session = await open_session(runtime)
        for seq, end in enumerate(ends, 1):
            monkeypatch.setattr("dlgt.daemon.session.now_ms", lambda end=end: end)
            submit(session)
            session.apply(inputs.Finished(Status.COMPLETED))
            session.signal(inputs.Quiescent(Usage(1000, 0, 0, 0.5)))
            session.meter(seq, Usage(2**seq, 0, 0, None))  # usage may be corrected later
        await runtime.store.flush()
        for since in (-1, 0, *ends):
            tokens = [2**seq for seq, end in enumerate(ends, 1) if end >= since]
            (row,) = stats.totals(runtime.store.db, "profile", since)
            assert (row.name, row.runs, row.input_tokens) == (None, len(tokens), sum(tokens))
            assert (row.cost_usd, row.runs_with_cost) == (None, 0)
