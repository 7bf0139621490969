"""v1, "Retained result"."""

import pytest


def test_a_completed_result_has_its_text_its_source_and_its_times(shared, harness):
    shown = shared.show(shared.idle("SAY:the answer", harness))
    expected = {"execution_seq": 1, "status": "completed", "origin": "dlgt", "error": None}
    expected |= {"final_text": "the answer", "final_text_source": "hook"}
    result, session = shown["result"], shown["session"]
    assert result.items() >= expected.items()
    assert session["created_at_ms"] <= result["started_at_ms"] <= result["completed_at_ms"]


@pytest.mark.parametrize(
    ("status", "cause"),
    [(429, "RATE_LIMITED"), (401, "AUTHENTICATION_FAILED"), (500, "PROVIDER_ERROR")],
)
def test_a_failed_result_has_a_structured_error_and_the_next_turn_works(
    shared, harness, status, cause
):
    result = shared.result(session := shared.new(f"FAIL:{status}", harness))
    assert (result["status"], result["error"]["code"]) == ("failed", cause)
    assert shared.ask(session, "hello")["status"] == "completed"


def test_text_that_the_hook_lacks_comes_from_this_turns_transcript(shared):
    result = shared.ask(shared.idle("SAY:before", "claude"), "NOTEXT SAY:recovered")
    assert (result["final_text"], result["final_text_source"]) == ("recovered", "transcript")


def test_with_no_text_anywhere_the_execution_still_completes(shared):
    result = shared.ask(shared.idle("SAY:before", "claude"), "nothing SAY:")
    expected = {"status": "completed", "final_text": "", "final_text_source": "missing"}
    assert result.items() >= expected.items()


def test_a_repeated_signal_makes_no_second_result(shared, harness):
    session = shared.idle("TWICE SAY:one", harness)
    assert shared.ask(session, "TWICE SAY:two")["final_text"] == "two"
    assert shared.event_types(session) == ["created", "ready", "busy", "idle", "busy", "idle"]


def test_a_harness_that_dies_fails_its_execution_and_its_session_alone(shared, harness):
    bystander = shared.idle()
    shown = shared.settle(shared.new("CRASH", harness))
    assert (shown["session"]["state"], shown["result"]["status"]) == ("failed", "failed")
    assert shown["result"]["error"] == shown["session"]["error"]
    assert shown["session"]["error"]["code"] == "HARNESS_EXITED"
    assert shared.ask(bystander, "hello")["status"] == "completed"
