"""What a provider may do to a turn, played by the stand-ins."""

import pytest

from dlgt.protocol.errors import DlgtError

both = pytest.mark.parametrize("harness", ["claude", "codex"])


@both
def test_a_late_confirmation_is_pending_then_confirmed_and_never_typed_again(dlgt, harness):
    session = dlgt.new("first", harness)
    dlgt.result(session)
    assert dlgt.send(session, "LATE:g SAY:late", request_id="r")["submission"] == "pending"
    dlgt.model.open_gate("g")
    assert dlgt.result(session)["final_text"] == "late"
    replay = dlgt.send(session, "LATE:g SAY:late", request_id="r")
    assert (replay["submission"], replay["replayed"]) == ("confirmed", True)
    assert dlgt.model.prompts() == ["first", "LATE:g SAY:late"]


@both
def test_doubled_signals_give_one_result_and_spare_the_next_turn(dlgt, harness):
    session = dlgt.new("TWICE SAY:0", harness)
    assert dlgt.result(session)["final_text"] == "0"
    for number in range(1, 20):
        result = dlgt.ask(session, f"TWICE SAY:{number}")
        assert (result["execution_seq"], result["final_text"]) == (number + 1, str(number))


@both
def test_a_crash_in_mid_turn_fails_the_execution_and_the_session(dlgt, harness):
    shown = dlgt.settle(dlgt.new("CRASH", harness))
    assert shown["session"]["state"] == "failed"
    assert "exited with status 3" in shown["result"]["error"]["message"]


@both
def test_a_cancel_that_is_ignored_times_out_and_the_real_ending_is_reported(dlgt, harness):
    session = dlgt.new("DEAF GATE:g SAY:finished anyway", harness)
    with pytest.raises(DlgtError, match="not confirmed the cancel"):
        dlgt.call("session.cancel", session=session, timeout_ms=50)
    dlgt.model.open_gate("g")
    assert dlgt.result(session)["final_text"] == "finished anyway"


def test_a_stop_with_no_text_takes_this_turns_from_the_transcript(dlgt):
    session = dlgt.new("SAY:previous")
    dlgt.result(session)
    result = dlgt.ask(session, "NOTEXT SAY:current")
    assert (result["final_text"], result["final_text_source"]) == ("current", "transcript")


def test_a_turn_with_no_hooks_fails_rather_than_stays_busy(dlgt):
    session = dlgt.new("first")
    dlgt.result(session)
    assert dlgt.ask(session, "UNHEARD SLOW:0.2")["error"]["code"] == "PROMPT_REJECTED"
    assert dlgt.ask(session, "SAY:next")["final_text"] == "next"


def test_a_fatal_error_with_no_end_of_turn_fails_with_its_message(dlgt):
    session = dlgt.new("FATAL", "codex")
    assert dlgt.result(session)["error"]["message"] == "scripted fatal error"
    assert dlgt.ask(session, "SAY:next")["final_text"] == "next"


@pytest.mark.parametrize("method", ["mcpServer/elicitation/request", "a/request/we/do/not/know"])
def test_any_request_of_the_app_server_blocks_with_its_question(dlgt, method):
    shown = dlgt.settle(dlgt.new(f"REQUEST:{method}", "codex"))
    assert shown["session"]["blocked_on"]["summary"] == "May I?"
