"""When the daemon looks for a release, and what it keeps of the answers."""

from types import SimpleNamespace

import trio

from dlgt.config.origin import Origin
from dlgt.daemon import server


async def test_it_looks_every_six_hours_and_only_an_answer_changes_the_notice(
    monkeypatch, nursery, mock_clock
):
    answers, answered = iter(["2.0.0", OSError("offline"), None]), trio.Semaphore(0)

    async def ask_the_origin(*arguments, **options):
        answered.release()
        if isinstance(answer := next(answers), OSError):
            raise answer
        return answer

    monkeypatch.setattr(trio.to_thread, "run_sync", ask_the_origin)
    runtime, notices = SimpleNamespace(latest_version=None), {}
    mock_clock.autojump_threshold = 0
    nursery.start_soon(server.check_for_updates, runtime, Origin("file:///origin", "pip"))
    for _ in range(3):
        await answered.acquire()
        notices[trio.current_time() / 3600] = runtime.latest_version
    assert notices == {0: "2.0.0", 6: "2.0.0", 12: None}
