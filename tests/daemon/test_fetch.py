"""Rules of `fetch` that need an exact order of events."""

import pytest
import trio

from dlgt.core.inputs import Finished, Quiescent
from dlgt.core.paging import OneSession
from dlgt.daemon.methods.fetch import fetch
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Status
from dlgt.protocol.requests import Fetch
from specs.in_process import open_session, submit


def begin(session):
    """Returns a cursor from before the execution."""
    cursor = session.directory.mint(session.key, OneSession(session, None).present())
    submit(session)
    return cursor


def finish(session, text):
    session.apply(Finished(Status.COMPLETED, text))
    session.apply(Quiescent())


async def test_a_later_execution_never_extends_the_bind(runtime, autojump_clock):
    submit(session := await open_session(runtime))

    async def overtake():
        await trio.sleep(1)
        finish(session, "first")
        submit(session)

    async with trio.open_nursery() as tasks:
        tasks.start_soon(overtake)
        page = await fetch(runtime, Fetch(session=session.id, until="result", wait_ms=60_000))
    assert (page.reason, trio.current_time()) == ("result", 1)
    assert [result.final_text for result in page.sessions[0].results] == ["first"]


async def test_until_result_needs_a_session_that_has_accepted_work(runtime):
    with pytest.raises(DlgtError) as caught:
        await fetch(runtime, Fetch(session=(await open_session(runtime)).id, until="result"))
    assert caught.value.code == "NO_RESULT"


async def test_a_position_and_the_old_id_outlast_a_rotation_of_the_providers_id(runtime):
    cursor = begin(session := await open_session(runtime, "old"))
    session.identify("new", None)
    finish(session, "done")
    await runtime.store.flush()
    for address in ("claude:old", "claude:new"):
        (bucket,) = (await fetch(runtime, Fetch(session=address, cursor=cursor))).sessions
        assert (bucket.session.id, bucket.results[0].final_text) == ("claude:new", "done")


async def test_a_squeezed_page_never_has_what_matters_less_in_place_of_what_matters_more(runtime):
    cursor = begin(session := await open_session(runtime))
    session.rows.extend(["row"] * 3)
    finish(session, "done")
    await runtime.store.flush()
    seen = set()
    for budget in range(400, 1500, 5):
        try:
            page = await fetch(runtime, Fetch(session=session.id, cursor=cursor, max_bytes=budget))
        except DlgtError:
            continue
        (bucket,) = page.sessions
        seen.add((len(bucket.results), len(bucket.events), bool(bucket.screen.stable)))
        cursor = cursor_again(runtime, session, cursor)
    assert seen == {(1, 0, False), (1, 1, False), (1, 2, False), (1, 2, True)}


def cursor_again(runtime, session, position):
    """The same watermarks under a new position, since only the newest are held."""
    cursors, scope = runtime.sessions.cursors, session.record.key
    return cursors.mint(scope, cursors.marks(scope, position))
