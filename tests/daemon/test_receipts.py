import pytest
import trio
from dlgt.daemon.receipts import Receipts

from dlgt.protocol.errors import DlgtError
from dlgt.protocol.requests import Send


def request(request_id, **more):
    return Send(session="@a", prompt="work", request_id=str(request_id), **more)


async def accept():
    return "accepted"


async def test_the_last_1024_receipts_are_kept():
    receipts = Receipts()
    for number in range(1025):
        await receipts.once(request(number), accept)
    assert await receipts.once(request(1), accept) == ("accepted", True)
    assert await receipts.once(request(0), accept) == ("accepted", False)


async def test_what_describes_the_caller_is_not_part_of_a_requests_identity():
    receipts = Receipts()
    await receipts.once(request("r"), accept)
    retry = request("r", environment={"A": "b"}, rows=50, cols=90, correlation_id="c")
    assert await receipts.once(retry, accept) == ("accepted", True)
    with pytest.raises(DlgtError, match="different request"):
        await receipts.once(request("r", resume=True), accept)


async def test_if_the_first_attempt_fails_one_waiting_retry_takes_its_place(autojump_clock):
    receipts, attempts, outcomes = Receipts(), [], []

    async def fail_once():
        attempts.append(trio.current_time())
        await trio.sleep(1)
        if len(attempts) == 1:
            raise DlgtError("LAUNCH_FAILED", "no luck")

    async def call():
        try:
            outcomes.append((await receipts.once(request("r"), fail_once))[1])
        except DlgtError as error:
            outcomes.append(error.code)

    async with trio.open_nursery() as tasks:
        for _ in range(4):
            tasks.start_soon(call)
    assert (attempts, outcomes) == ([0, 1], ["LAUNCH_FAILED", False, True, True])
