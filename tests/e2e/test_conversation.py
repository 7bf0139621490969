import json
from concurrent.futures import ThreadPoolExecutor


def new(rig, harness, request_id, prompt):
    options = ("--harness", harness, "--title", "talk", "--request-id", request_id)
    return rig.cli("new", *options, "--", prompt)


def fetched(rig, receipt):
    session, cursor = receipt["session"]["id"], receipt["cursor"]
    page = rig.cli("fetch", session, "--cursor", cursor, "--until", "result", "--wait", "1m")
    assert page["reason"] == "result"
    (result,) = page["sessions"][0]["results"]
    assert result["execution_seq"] == receipt["execution_seq"]
    return result


def test_a_conversation_with_a_tool_and_a_provider_error(real, harness):
    receipt = new(real, harness, "turn-1", "SAY:héllo 日本語 👩‍💻")
    session = receipt["session"]["id"]
    assert session.startswith(f"{harness}:")
    assert receipt["submission"] == "confirmed"
    assert fetched(real, receipt)["final_text"] == "héllo 日本語 👩‍💻"

    def turn(prompt):
        return fetched(real, real.cli("send", session, "--request-id", prompt, "--", prompt))

    assert turn("BASH:echo $((6 * 7)) | tee answer")["final_text"] == "Tool said: 42"
    assert (real.work / "answer").read_text() == "42\n"
    for status, cause in [
        (429, "RATE_LIMITED"),
        (401, "AUTHENTICATION_FAILED"),
        (500, "PROVIDER_ERROR"),
    ]:
        failed = turn(f"FAIL:{status}")
        assert (failed["status"], failed["error"]["code"]) == ("failed", cause)
    last = turn("HISTORY")
    assert (last["status"], last["final_text"]) == ("completed", "prompts: 6")


def test_concurrent_calls_with_one_request_id_make_one_session_and_one_turn(real, harness):
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: new(real, harness, "once", "SAY:once"), range(8)))
    assert len({receipt["session"]["id"] for receipt in receipts}) == 1
    assert sum("replayed" not in receipt.json for receipt in receipts) == 1
    assert fetched(real, receipts[0])["final_text"] == "once"
    assert len(real.cli("list", "--all")["sessions"]) == 1
    assert real.model.prompts() == ["SAY:once"]


def test_fifty_first_calls_at_once_make_one_daemon(real):
    callers = [real.start("server", "start") for _ in range(50)]
    pids = {json.loads(caller.communicate()[0])["pid"] for caller in callers}
    assert len(pids) == 1
    assert len(real.processes()) == 2  # it and its reaper


def test_run_gives_the_answer_with_its_usage_and_stops_the_session(real, harness):
    ran = real.cli("run", "--harness", harness, "--", "BASH:echo hi")
    assert (ran.status, ran["session"]["state"]) == (0, "stopped")
    assert ran["result"]["final_text"] == "Tool said: hi"
    usage = ran["result"]["usage"]
    tokens = usage["input_tokens"], usage["cached_input_tokens"], usage["output_tokens"]
    assert tokens == (240, 40, 14)
    assert (usage["cost_usd"] or 0) > 0 if harness == "claude" else usage["cost_usd"] is None

    again = real.cli("run", "--session", ran["session"]["id"], "--", "HISTORY")
    assert again["result"]["final_text"] == "prompts: 2"
    assert again["result"]["usage"]["input_tokens"] == 120
    if harness == "claude":
        assert abs(again["result"]["usage"]["cost_usd"] - usage["cost_usd"] / 2) < 1e-6


def test_a_silent_model_or_an_answer_like_a_dialog_is_still_busy(real, harness):
    lookalike = "Do you want to proceed? ❯ 1. Yes  Enter to confirm · Esc to cancel"
    session = real.new(f"SAY:{lookalike}", harness)
    assert real.result(session)["final_text"] == lookalike
    real.send(session, "GATE:silence SAY:at last")
    real.model.wait_for("GATE:silence")
    page = real.cli("fetch", session, "--until", "result", "--wait", "1s")
    assert page["sessions"][0]["session"]["state"] == "busy"
    real.model.open_gate("silence")
    assert real.result(session)["final_text"] == "at last"


def test_no_result_is_reported_while_a_background_subagent_works(real, harness):
    session = real.new("AGENT:GATE:child SAY:the child's finding", harness)
    real.model.wait_for("GATE:child")
    page = real.cli("fetch", session, "--until", "result", "--wait", "2s")["sessions"][0]
    assert any(r.tool_result for r in real.model.requests), "the parent's turn has not ended"
    assert (page["session"]["state"], page["results"]) == ("busy", [])
    real.model.open_gate("child")
    result = real.result(session)
    assert result["execution_seq"] == 1
    assert result["final_text"].startswith("Subagent said:")
    assert "the child's finding" in result["final_text"]


def test_a_background_shell_does_not_hold_the_result(real, harness, tool):
    session = real.new(f"BACKGROUND:{tool.command}\nSAY:serving", harness, approval="full")
    assert real.result(session)["final_text"] == "serving"
    tool.wait_until_running()
    assert real.ask(session, "SAY:next")["final_text"] == "next"
    real.send(session, "HANG")
    real.model.wait_for("HANG")
    assert real.cli("cancel", session)["result"]["status"] == "canceled"
    assert not tool.ends_within(0), "a cancel ended an earlier execution's shell"


def test_the_users_stop_hook_that_goes_on_gives_one_result_the_last(real):
    reply = json.dumps({"decision": "block", "reason": "SAY:second answer"})
    once = f"grep -q '\"stop_hook_active\":true' || echo '{reply}'"
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": once}]}]}
    (real.home / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))
    result = real.result(real.new("SAY:first answer"))
    assert (result["execution_seq"], result["final_text"]) == (1, "second answer")


def test_a_prompt_that_the_users_hook_blocks_fails_and_leaves_no_draft(real):
    refuse = "! grep -q forbidden || exit 2"
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": refuse}]}]}
    (real.home / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))
    session = real.new("first")
    real.result(session)
    assert real.ask(session, "forbidden")["error"]["code"] == "PROMPT_REJECTED"
    real.ask(session, "third")
    assert real.model.prompts() == ["first", "third"]


def test_codex_reports_retries_while_its_provider_is_unreachable(real):
    config = real.home / ".codex" / "config.toml"
    config.write_text(config.read_text().replace(real.model.url, "http://127.0.0.1:1"))
    session = real.new("anyone there?", "codex")
    assert real.wait_for_event(session, "provider.retrying")["attempt"] == 1
    assert real.cli("cancel", session)["result"]["status"] == "canceled"


def test_claude_fails_when_its_provider_is_unreachable(real):
    real.environment["ANTHROPIC_BASE_URL"] = "http://127.0.0.1:1"
    result = real.result(real.new("anyone there?"))
    assert (result["status"], result["error"]["code"]) == ("failed", "PROVIDER_ERROR")


def test_an_answer_of_five_mebibytes_and_the_next_turn_complete(real):
    session = real.new(f"BIG:{5 * 2**20}", "codex")
    assert len(real.result(session)["final_text"]) == 5 * 2**20
    assert real.ask(session, "SAY:next")["status"] == "completed"


def test_the_demo_runs_each_agent_and_says_that_the_model_is_scripted(real):
    demo = real.cli("demo")
    assert demo.status == 0
    assert b"The model is scripted" in demo.stdout
    assert demo.stdout.count(b"Tool said: 42") == 3
