from tests.cli.checked_rig import UNKNOWN_ID, unique


def test_wait_gives_every_result_in_the_order_asked(shared):
    gate = unique()
    slow, quick = shared.busy(f"GATE:{gate} SAY:slow"), shared.idle("SAY:quick")
    waiter = shared.start("wait", slow, quick, quick)
    shared.model.open_gate(gate)
    assert waiter.wait() == 0
    waited = shared.ok("wait", slow, quick)
    assert [(r["session_id"], r["final_text"]) for r in waited["results"]] == [
        (slow, "slow"),
        (quick, "quick"),
    ]
    assert waited["pending"] == []


def test_any_returns_with_the_first_and_names_the_rest(shared):
    gate = unique()
    hung, gated = shared.busy(), shared.busy(f"GATE:{gate}")
    waiter = shared.start("wait", "--any", hung, gated)
    shared.model.open_gate(gate)
    assert f'"pending":["{hung}"]'.encode() in waiter.communicate()[0]
    assert waiter.returncode == 0


def test_a_timeout_of_zero_looks_once_and_the_work_goes_on(shared):
    done, hung = shared.idle(), shared.busy()
    outcome = shared.cli("wait", done, hung, "--timeout", "0")
    assert (outcome.status, outcome["error"]["code"]) == (3, "WAIT_TIMEOUT")
    assert ([r["session_id"] for r in outcome["results"]], outcome["pending"]) == ([done], [hung])
    assert shared.state(hung) == "busy"


def test_a_result_that_is_not_completed_fails_the_wait_and_is_still_given(shared):
    outcome = shared.cli("wait", shared.idle(), shared.idle("FAIL:429"))
    assert (outcome.status, outcome["error"]["code"]) == (1, "EXECUTION_FAILED")
    assert [result["status"] for result in outcome["results"]] == ["completed", "failed"]


def test_a_blocked_session_ends_the_wait_with_its_request(shared):
    blocked = shared.blocked()
    error = shared.refused("SESSION_BLOCKED", "wait", shared.busy(), blocked)
    assert error["session_id"] == blocked
    assert (
        error["blocked_on"]["request"] == shared.ok("approvals", blocked)["approvals"][0]["request"]
    )


def test_a_request_id_names_its_own_execution_whatever_came_after(shared):
    session = shared.idle("SAY:mine", request_id=(name := unique()))
    shared.ask(session, "SAY:later")
    (result,) = shared.ok("wait", "--request-id", name)["results"]
    assert (result["request_id"], result["final_text"]) == (name, "mine")


def test_an_unknown_name_among_several_is_refused_at_once(shared):
    hung = shared.busy()
    assert UNKNOWN_ID in shared.refused("NOT_FOUND", "wait", hung, f"codex:{UNKNOWN_ID}")["message"]
    shared.refused("NOT_FOUND", "wait", hung, "--request-id", "never sent")
    shared.refused("INVALID_ARGUMENT", "wait")
