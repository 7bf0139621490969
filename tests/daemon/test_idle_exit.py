import trio

from dlgt.core.inputs import Exited
from dlgt.daemon.server import until_done
from specs.in_process import open_session

MINUTE = 60


async def seconds_until_done(runtime, meanwhile):
    async with trio.open_nursery() as tasks:
        tasks.start_soon(meanwhile)
        await until_done(runtime)
        assert runtime.is_stopping
        return trio.current_time()


async def test_it_exits_five_minutes_after_its_last_session_ends(runtime, autojump_clock):
    session = await open_session(runtime)

    async def end_after_an_hour():
        await trio.sleep(60 * MINUTE)
        session.apply(Exited())

    assert await seconds_until_done(runtime, end_after_an_hour) == 65 * MINUTE


async def test_a_client_holds_it_and_then_the_five_minutes_start_again(runtime, autojump_clock):
    async def visit():
        for wait, connections in ((4 * MINUTE, 1), (10 * MINUTE, 0)):
            await trio.sleep(wait)
            runtime.connections = connections
            runtime.sessions.changes.notify()

    assert await seconds_until_done(runtime, visit) == 19 * MINUTE
