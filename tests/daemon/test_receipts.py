import pytest
import trio

from dlgt.daemon.request_ids import RequestIds
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.requests import Send
from dlgt.store import receipts
from dlgt.store.receipts import Acceptance, Given
from specs.in_process import open_session


def request(request_id, **more):
    return Send(session="@a", prompt="work", request_id=str(request_id), **more)


@pytest.fixture
async def accept(runtime):
    given = Given(snapshot=(session := await open_session(runtime)).snapshot())

    async def accept(ticket):
        """With a replay window that has always just closed."""
        fields = {"session": session.key, "turn": None, "steered": False, "given": given}
        acceptance = Acceptance(identity=ticket.identity, **fields)
        await runtime.store.commit(lambda db: receipts.add(db, ticket, acceptance, -1))

    return accept


async def is_replayed(request_ids, request, accept):
    return (await request_ids.once(request, accept))[1]


async def test_a_daemon_keeps_its_last_1024_receipts_however_old(runtime, accept):
    for number in range(1025):
        assert not await is_replayed(runtime.request_ids, request(number), accept)
    assert await is_replayed(runtime.request_ids, request(1), accept)
    assert not await is_replayed(runtime.request_ids, request(0), accept)
    assert not await is_replayed(RequestIds(runtime.store, "next"), request(1024), accept)


async def test_receipts_that_can_no_longer_be_replayed_are_cleared_away(
    runtime, accept, monkeypatch
):
    monkeypatch.setattr(receipts, "MAX_RECEIPTS", 10)
    await RequestIds(runtime.store, "earlier").once(request("old"), accept)
    for number in range(receipts.CLEARED_EVERY + 1):
        await runtime.request_ids.once(request(number), accept)
    await runtime.store.flush()
    assert runtime.store.db.execute("SELECT count(*) FROM receipts").fetchone() == (11,)


async def test_what_describes_the_caller_is_not_part_of_a_requests_identity(runtime, accept):
    await runtime.request_ids.once(request("r"), accept)
    retry = request("r", environment={"A": "b"}, rows=50, cols=90, correlation_id="c")
    assert await is_replayed(runtime.request_ids, retry, accept)
    with pytest.raises(DlgtError, match="different request"):
        await runtime.request_ids.once(request("r", resume=True), accept)


async def test_if_the_first_attempt_fails_one_waiting_retry_takes_its_place(
    runtime, accept, autojump_clock
):
    attempts, outcomes = [], []

    async def fail_once(ticket):
        attempts.append(trio.current_time())
        await trio.sleep(1)
        if len(attempts) == 1:
            raise DlgtError("LAUNCH_FAILED", "no luck")
        await accept(ticket)

    async def call():
        try:
            outcomes.append(await is_replayed(runtime.request_ids, request("r"), fail_once))
        except DlgtError as error:
            outcomes.append(error.code)

    async with trio.open_nursery() as tasks:
        for _ in range(4):
            tasks.start_soon(call)
    assert (attempts, outcomes) == ([0, 1], ["LAUNCH_FAILED", False, True, True])
