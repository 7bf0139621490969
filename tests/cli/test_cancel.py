"""v1, "cancel" and "Blocked input"."""

import base64
import contextlib

from tests.cli.checked_rig import unique


def test_cancel_ends_the_execution_and_not_the_session(shared, harness):
    reply = shared.ok("cancel", session := shared.busy(harness=harness))
    assert (reply["canceled"], reply["session"]["state"]) == (True, "idle")
    assert (reply["result"]["status"], reply["result"]["error"]["code"]) == ("canceled", "CANCELED")
    assert shared.event_types(session)[-3:] == ["busy", "canceling", "idle"]
    assert shared.ask(session, "SAY:next")["final_text"] == "next"


def test_canceling_an_idle_session_does_nothing(shared):
    reply = shared.ok("cancel", session := shared.idle())
    assert (reply["canceled"], reply["reason"]) == (False, "NO_ACTIVE_WORK")
    assert shared.event_types(session)[-2:] == ["busy", "idle"]


def test_a_cancel_that_times_out_goes_on_and_fetch_shows_the_end(shared, harness):
    session = shared.busy(f"DEAF GATE:{(gate := unique())}", harness)
    error = shared.refused("CANCEL_TIMEOUT", "cancel", session, "--timeout", "50ms")
    assert shared.state(session) == "canceling"
    shared.model.open_gate(gate)
    (bucket,) = shared.ok(*error["hint"].split()[1:])["sessions"]
    assert (bucket["session"]["state"], len(bucket["results"])) == ("idle", 1)


def test_a_cancel_that_races_the_end_of_a_turn_never_hits_the_next(shared, harness):
    session = shared.idle(harness=harness)
    for number in range(5):
        shared.send(session, "hello")
        assert shared.call("session.cancel", session=session)["session"]["state"] == "idle"
        result = shared.ask(session, f"SAY:{number}")
        assert (result["status"], result["final_text"]) == ("completed", str(number))


def test_fetch_reports_a_blocked_session_at_once_with_its_question(shared):
    session = shared.blocked()
    page = shared.ok("fetch", session, "--no-screen", "--until", "result", "--wait", "1h")
    (bucket,) = page["sessions"]
    assert (page["reason"], bucket["session"]["state"]) == ("blocked", "blocked")
    request = shared.wait_for_event(bucket["session"]["id"], "session.blocked")["seq"]
    expected = {"kind": "permission", "summary": "echo approved", "request": request}
    assert bucket["session"]["blocked_on"] == expected
    assert "echo approved" in bucket["screen"]["live"]


def test_once_a_person_has_answered_the_same_fetch_gives_the_result(shared):
    session = shared.blocked()
    with contextlib.closing(shared.connect()) as person:
        person.call("session.attach", {"session": session})
        person.send({"keys": base64.b64encode(b"\r").decode()})
        shared.wait_for_event(session, "session.resumed")
    page = shared.ok("fetch", session, "--until", "result", "--wait", "1m")
    assert page["sessions"][0]["results"][0]["final_text"] == "Tool said: approved"


def test_a_blocked_execution_can_be_canceled(shared, harness):
    reply = shared.ok("cancel", shared.blocked(harness))
    assert reply["result"]["status"] == "canceled"
    assert "blocked_on" not in reply["session"]
