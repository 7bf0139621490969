import pytest


def cancel(rig, session):
    canceled = rig.cli("cancel", session)
    assert canceled["result"]["status"] == "canceled"
    assert canceled["session"]["state"] == "idle"


def assert_next_prompt_arrives_clean(rig, session):
    result = rig.ask(session, "SAY:clean")
    assert (result["status"], result["origin"]) == ("completed", "dlgt")
    assert result["final_text"] == "clean"
    assert rig.model.prompts()[-1] == "SAY:clean"


def test_cancel_before_the_first_token_leaves_no_draft(real, harness):
    session = real.new("HANG", harness)
    real.model.wait_for("HANG")
    cancel(real, session)
    assert_next_prompt_arrives_clean(real, session)


def test_cancel_in_mid_stream(real, harness):
    session = real.new("SLOW:30", harness)
    real.wait_for_screen(session, "paragraph 2")
    cancel(real, session)
    assert_next_prompt_arrives_clean(real, session)


@pytest.mark.parametrize("approval", ["auto", "full"])
def test_cancel_in_a_tool_ends_its_process(real, harness, tool, approval):
    session = real.new(f"BASH:{tool.command}", harness, approval=approval)
    tool.wait_until_running()
    cancel(real, session)
    assert tool.ends_within(0)
    assert_next_prompt_arrives_clean(real, session)


def test_cancel_at_an_approval_runs_nothing(real, harness):
    session = real.new("ESCALATE:touch approved", harness, approval="manual")
    assert real.settle(session)["session"]["state"] == "blocked"
    cancel(real, session)
    assert_next_prompt_arrives_clean(real, session)
    assert not (real.work / "approved").exists()


def test_cancel_ends_a_subagent_and_its_tool(real, harness, tool):
    session = real.new(f"AGENT:BASH:{tool.command}", harness, approval="full")
    tool.wait_until_running()
    cancel(real, session)
    assert tool.ends_within(0)
    assert_next_prompt_arrives_clean(real, session)
    assert real.cli("show", session)["execution_seq"] == 2


def test_cancel_ends_a_background_shell_that_the_execution_started(real, harness, tool):
    session = real.new(f"BACKGROUND:{tool.command}\nSLOW:3", harness, approval="full")
    tool.wait_until_running()
    real.model.wait_for("BACKGROUND", with_result=True)
    cancel(real, session)
    assert tool.ends_within(0)
    assert_next_prompt_arrives_clean(real, session)
    assert real.cli("show", session)["execution_seq"] == 2


def test_cancel_straight_after_send_or_as_the_turn_ends_never_hits_the_next(real, harness):
    session = real.new("first", harness)
    real.result(session)
    for number, prompt in enumerate(["HANG", "SAY:quick", "SLOW:0.01 SAY:quick"] * 3):
        receipt = real.send(session, prompt)
        real.call("session.cancel", session=session)
        result = real.result(session)
        assert result["execution_seq"] == receipt["execution_seq"]
        assert result["status"] in (
            ("canceled",) if prompt == "HANG" else ("canceled", "completed")
        )
        assert real.ask(session, f"SAY:after {number}")["final_text"] == f"after {number}"
