import json


def sent(rig, session, delivery, prompt, *options):
    return rig.cli(
        "send",
        session,
        "--request-id",
        prompt.replace("\t", " "),
        "--delivery",
        delivery,
        *options,
        "--",
        prompt,
    )


def times_in_context(rig, text):
    body = rig.model.requests[-1].body
    return json.dumps(body.get("messages") or body["input"]).count(text)


def test_queued_prompts_run_in_order_and_wait_collects_them(real, harness):
    session = real.new("GATE:g SAY:first", harness)
    receipts = [sent(real, session, "queue", f"SAY:{word}") for word in ("second", "third")]
    assert [(r["submission"], r["execution_seq"]) for r in receipts] == [("queued", None)] * 2
    real.model.open_gate("g")
    waited = real.cli("wait", "--request-id", "SAY:second", "--request-id", "SAY:third")
    results = [(r["execution_seq"], r["final_text"]) for r in waited["results"]]
    assert results == [(2, "second"), (3, "third")]
    assert real.model.prompts() == ["GATE:g SAY:first", "SAY:second", "SAY:third"]


def test_replace_cancels_the_execution_and_runs_instead(real, harness):
    session = real.new("HANG", harness)
    real.model.wait_for("HANG")
    assert sent(real, session, "replace", "SAY:instead")["ok"]
    assert real.cli("wait", "--request-id", "SAY:instead")["results"][0]["final_text"] == "instead"
    assert [t["status"] for t in real.cli("turns", session)["turns"]] == ["canceled", "completed"]


def test_a_steer_joins_the_execution_during_a_tool(real, harness, tool):
    wait = f"read -r _ < {real.work}/go"
    session = real.new(
        f"BASH:mkfifo go; ({tool.command} >/dev/null 2>&1 &); {wait}", harness, approval="full"
    )
    tool.wait_until_running()
    receipt = sent(real, session, "steer", "use\ttabs please", "--execution", "1")
    assert (receipt["steered"], receipt["execution_seq"]) == (True, 1)
    (real.work / "go").write_text("\n")
    result = real.result(session)
    assert (result["execution_seq"], result["status"]) == (1, "completed")
    assert times_in_context(real, "use\\ttabs please") == 1


def test_a_steer_that_races_the_end_of_a_turn_is_neither_lost_nor_doubled(real, harness):
    session = real.new("first", harness)
    real.result(session)
    for number, seconds in enumerate([0, 0, 0.01, 0.02, 0.03, 0.05, 0.08, 0.3]):
        turn = real.send(session, f"SLOW:{seconds} SAY:plain")["execution_seq"]
        receipt = real.send(
            session, f"SAY:steer-{number}", delivery="steer", request_id=f"s{number}"
        )
        (result,) = real.call("session.wait", request_ids=[f"s{number}"])["results"]
        assert result["execution_seq"] == (turn if receipt["steered"] else turn + 1)
        assert result["final_text"] == f"steer-{number}"
        assert times_in_context(real, f"SAY:steer-{number}") == 1


def test_a_steer_never_answers_a_dialog(real, harness):
    session = real.new("first", harness, approval="manual")
    real.result(session)
    for number in range(4):
        real.send(session, f"SLOW:{number * 0.02} ESCALATE:touch unasked")
        sent(real, session, "steer", f"steer {number}")
        real.cli("cancel", session, "--queued")
        real.settle(session)
    assert not (real.work / "unasked").exists()


def test_a_note_starts_no_turn_and_reaches_the_next_model_call_once(real, harness):
    session = real.new("first", harness)
    real.result(session)
    assert sent(real, session, "note", "the build is red")["execution_seq"] is None
    assert real.cli("show", session)["execution_seq"] == 1
    real.ask(session, "second")
    real.ask(session, "third")
    assert times_in_context(real, "the build is red") == 1

    real.send(session, "GATE:g BASH:echo hi")
    real.model.wait_for("GATE:g")
    sent(real, session, "note", "now it is green")
    real.model.open_gate("g")
    assert real.result(session)["execution_seq"] == 4
    assert times_in_context(real, "now it is green") == 1


def test_follow_gives_one_form_for_both_and_replays(real, harness):
    session = real.new("GATE:g BASH:echo hi; exit 3", harness)
    follower = real.start("follow", session)
    assert json.loads(follower.stdout.readline())["text"] == "GATE:g BASH:echo hi; exit 3"
    real.model.open_gate("g")
    items = [json.loads(line) for line in follower.communicate()[0].splitlines()]
    call, output, message, ending = items[-4:]
    assert (call["type"], call["summary"]) == ("tool_call", "echo hi; exit 3")
    assert (output["type"], output["id"], output["is_error"]) == ("tool_result", call["id"], True)
    assert "hi" in output["output"]
    assert message["text"] == ending["result"]["final_text"]
    replay = real.cli("follow", session, "--after", str(call["seq"])).stdout.splitlines()
    assert [json.loads(line)["seq"] for line in replay] == [item["seq"] for item in items[-3:]]


def test_a_fork_has_the_conversation_and_leaves_the_original_alone(real, harness):
    session = real.new("SAY:the shared past", harness)
    real.result(session)
    (elsewhere := real.root / "elsewhere").mkdir()
    fork = real.cli("fork", session, "--request-id", "f", "--cwd", str(elsewhere))["session"]
    assert (fork["state"], fork["cwd"]) == ("idle", str(elsewhere))
    assert real.cli("fork", session, "--request-id", "f", "--cwd", str(elsewhere))["replayed"]
    real.ask(session, "only in the original")
    real.cli("restart", fork["id"])  # before it has had a prompt of its own
    assert real.ask(fork["id"], "BASH:pwd")["final_text"] == f"Tool said: {elsewhere}"
    assert times_in_context(real, "SAY:the shared past") == 1
    assert times_in_context(real, "only in the original") == 0
    real.ask(session, "again")
    assert times_in_context(real, "BASH:pwd") == 0


def test_instructions_reach_the_model_and_outlast_a_resume(real, harness):
    (file := real.root / "rules.md").write_bytes("\ufeffAnswer in Latin.\r\n".encode())
    ran = real.cli("run", "--harness", harness, "--instructions-file", str(file), "--", "hello")
    assert real.cli("run", "--session", ran["session"]["id"], "--", "again")["ok"]
    assert all("Answer in Latin." in json.dumps(request.body) for request in real.model.requests)


def test_a_time_limit_fails_the_execution_and_ends_its_tool(real, harness, tool):
    options = ("--harness", harness, "--approval", "full", "--keep", "--time-limit", "4s")
    ran = real.cli("run", *options, "--", f"BASH:{tool.command}")
    assert (ran.status, ran["result"]["error"]["code"]) == (1, "BUDGET_EXCEEDED")
    tool.wait_until_running()
    assert tool.ends_within(0)


def test_a_token_budget_fails_the_execution_that_passes_it(real, harness):
    options = ("--harness", harness, "--approval", "full", "--turn-budget-tokens", "100")
    ran = real.cli("run", *options, "--", "BASH:true")
    assert (ran["result"]["status"], ran["result"]["error"]["code"]) == (
        "failed",
        "BUDGET_EXCEEDED",
    )
    assert ran["result"]["usage"]["input_tokens"] >= 120
