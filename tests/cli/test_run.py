"""The contract's `run`."""

import pytest

from tests.cli.checked_rig import unique


def run_command(*options, prompt="hello", harness="codex"):
    return ["run", "--harness", harness, *options, "--", prompt]


def test_run_returns_the_whole_answer_with_its_usage_and_stops_the_session(shared, harness):
    ran = shared.ok(*run_command(prompt="summarise this BIG:50000", harness=harness))
    assert (ran["session"]["state"], ran["session"]["title"]) == (
        "stopped",
        "summarise this BIG:50000",
    )
    assert len(ran["result"]["final_text"]) == 50000
    tokens = {"input_tokens": 120, "cached_input_tokens": 20, "output_tokens": 7}
    assert ran["result"]["usage"].items() >= tokens.items()


def test_keep_leaves_the_session_and_run_does_not_stop_one_that_it_found_live(shared):
    session = shared.ok(*run_command("--keep"))["session"]
    again = shared.ok("run", "--session", session["alias"], "--", "HISTORY")
    assert (session["state"], again["session"]["state"]) == ("idle", "idle")
    assert again["result"]["final_text"] == "prompts: 2"


def test_session_resumes_a_stopped_one_and_stops_it_again(shared):
    session = shared.ok(*run_command())["session"]["id"]
    again = shared.ok("run", "--session", session, "--", "HISTORY")
    assert (again["session"]["state"], again["result"]["final_text"]) == ("stopped", "prompts: 2")


def test_a_busy_session_refuses_run_as_it_does_send(shared):
    shared.refused("SESSION_BUSY", "run", "--session", shared.busy(), "--", "hello")


def test_detach_returns_the_receipt_and_the_same_request_collects_the_result(shared):
    options, prompt = ["--request-id", unique()], f"GATE:{(gate := unique())}"
    assert shared.ok(*run_command(*options, "--detach", prompt=prompt))["submission"] == "confirmed"
    shared.model.open_gate(gate)
    ran = shared.ok(*run_command(*options, prompt=prompt))
    assert (ran["replayed"], ran["session"]["state"]) == (True, "stopped")
    assert shared.model.prompts().count(prompt) == 1


@pytest.mark.parametrize(("prompt", "state"), [("FAIL:500", "stopped"), ("CRASH", "failed")])
def test_a_failed_execution_is_exit_1_with_the_same_fields(shared, prompt, state):
    outcome = shared.cli(*run_command(prompt=prompt))
    assert (outcome.status, outcome["error"]["code"]) == (1, "EXECUTION_FAILED")
    assert (outcome["session"]["state"], outcome["result"]["status"]) == (state, "failed")


def test_a_timeout_is_exit_3_and_the_work_goes_on(shared):
    command = run_command("--timeout", "0", prompt=f"GATE:{(gate := unique())}")
    session = shared.refused("WAIT_TIMEOUT", *command)["session_id"]
    shared.model.open_gate(gate)
    shared.wait_for_event(session, "session.stopped")
    assert shared.show(session)["result"]["status"] == "completed"


def test_a_blocked_run_is_exit_4_with_the_request(shared):
    error = shared.refused("SESSION_BLOCKED", *run_command("--no-auto-approve", prompt="BASH:ls"))
    request = shared.wait_for_event(error["session_id"], "session.blocked")["seq"]
    assert error["blocked_on"] == {"kind": "permission", "summary": "ls", "request": request}
    assert shared.state(error["session_id"]) == "blocked"


def test_the_work_survives_the_caller(shared):
    prompt = f"GATE:{(gate := unique())}"
    with shared.start(*run_command("--alias", "@orphan", prompt=prompt)) as caller:
        shared.model.wait_for(prompt)
        caller.kill()
    shared.model.open_gate(gate)
    shared.wait_for_event("@orphan", "session.stopped")
    assert shared.show("@orphan")["result"]["status"] == "completed"
