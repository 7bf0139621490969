import trio
import trio.testing

from dlgt.changes import Changes


async def test_waiting_yields_even_if_the_condition_already_holds():
    with trio.testing.assert_checkpoints():
        assert await Changes().until(lambda: True)


async def test_only_one_of_two_waiters_gets_what_the_first_takes(autojump_clock):
    changes, tokens, got = Changes(), ["token"], []

    async def take():
        got.append(tokens.pop() if await changes.until(lambda: tokens, 1) else "nothing")

    async with trio.open_nursery() as tasks:
        tasks.start_soon(take)
        tasks.start_soon(take)
    assert got == ["token", "nothing"]


async def test_with_no_time_to_wait_it_still_looks_once():
    assert await Changes().until(lambda: True, 0)
    assert not await Changes().until(lambda: False, 0)
