import json

import pytest

from dlgt.testing.model.plan import Answer, plan


def pending(rig, session):
    assert rig.cli("wait", session).status == 4
    (request,) = rig.cli("approvals", session)["approvals"]
    return request


def answer(rig, request, *words):
    return rig.cli("answer", request["session_id"], "--request", str(request["request"]), *words)


def test_a_command_is_allowed_or_denied_and_a_late_answer_lands_nowhere(real, harness):
    session = real.new("ESCALATE:touch made && echo done", harness, approval="manual")
    first = pending(real, session)
    assert (first["kind"], first["summary"]) == ("permission", "touch made && echo done")
    assert answer(real, first, "deny", "--reason", "not on Fridays")["decision"] == "deny"
    assert real.result(session)["status"] == "completed"
    assert "not on Fridays" in json.dumps(real.model.requests[-1].body)

    real.send(session, "ESCALATE:touch made && echo done")
    second = pending(real, session)
    assert answer(real, first, "allow")["error"]["code"] == "NOT_FOUND"
    assert not (real.work / "made").exists()
    assert answer(real, second, "allow")["ok"]
    assert real.result(session)["final_text"] == "Tool said: done"


def test_an_edit_is_shown_by_its_path_and_allowed(real, harness):
    file = real.home / "outside.txt" if harness == "claude" else real.work / ".git" / "note"
    (real.work / ".git").mkdir()
    patch = f"*** Begin Patch\\n*** Add File: {file}\\n+hello\\n*** End Patch\\n"
    prompt = {
        "claude": f"CALL:Write {json.dumps({'file_path': str(file), 'content': 'hello'})}",
        "codex": f'CALL:exec_command {{"cmd": "apply_patch <<\'END\'\\n{patch}END"}}',
    }[harness]
    session = real.new(prompt, harness, approval="manual")
    request = pending(real, session)
    assert request["summary"] == str(file)
    assert "hello" in json.dumps(request["detail"])
    answer(real, request, "allow")
    real.result(session)
    assert file.read_text().strip() == "hello"


def test_a_question_takes_text(real, harness):
    config = real.home / ".codex" / "config.toml"
    # Otherwise Codex asks only in its plan mode.
    config.write_text(f"features.default_mode_request_user_input = true\n{config.read_text()}")
    session = real.new("ASK", harness)
    request = pending(real, session)
    assert (request["kind"], request["summary"]) == ("question", "Which colour?")
    assert answer(real, request, "allow")["error"]["code"] == "INVALID_ARGUMENT"
    answer(real, request, "--text", "Ochre")
    assert "Ochre" in real.result(session)["final_text"]


def test_claudes_plan_is_approved(real):
    session = real.new("first", harness_options=["permission-mode=plan"])
    real.result(session)
    path = (
        json.dumps(real.model.requests[-1].body).partition("/.claude/plans/")[2].partition(".md")[0]
    )
    (file := real.home / ".claude" / "plans" / f"{path}.md").parent.mkdir(exist_ok=True)
    file.write_text("1. Do the thing")
    real.send(session, "CALL:ExitPlanMode {}")
    request = pending(real, session)
    assert (request["kind"], request["summary"]) == ("plan", "1. Do the thing")
    answer(real, request, "allow")
    assert "approved" in real.result(session)["final_text"]


def test_a_subagents_request_is_answered_too(real, harness):
    session = real.new("AGENT:ESCALATE:touch by-child", harness, approval="manual")
    answer(real, pending(real, session), "allow")
    assert real.result(session)["status"] == "completed"
    assert (real.work / "by-child").exists()


def test_the_users_own_permission_hook_still_decides(real):
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    hook = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': decision})}'"}
    settings = {"hooks": {"PermissionRequest": [{"hooks": [hook]}]}}
    (real.home / ".claude" / "settings.json").write_text(json.dumps(settings))
    session = real.new("BASH:touch made", approval="manual")
    assert real.wait_for_event(session, "session.idle")["result_status"] == "completed"
    assert (real.work / "made").exists()


@pytest.mark.parametrize("judge", ["claude", "codex"])
def test_a_judge_allows_denies_or_leaves_what_it_cannot_decide(real, judge, monkeypatch):
    def as_the_note_says(request):
        if not request.prompt.startswith("You are the judge"):
            return plan(request)
        return Answer(json.dumps({"verdict": json.loads(request.prompt.splitlines()[-1])["note"]}))

    monkeypatch.setattr("dlgt.testing.model.server.plan", as_the_note_says)
    (config := real.root / "config.toml").write_text(f'[profiles.judge]\nharness = "{judge}"\n')
    real.environment["DLGT_CONFIG"] = str(config)
    worker = "codex" if judge == "claude" else "claude"
    for verdict in ("allow", "deny", "perhaps"):
        (real.root / "note").write_text(verdict)
        session = real.new(f"ESCALATE:touch {verdict}", worker, approval="manual")
        approver = real.start("approver", "--judge", "judge", "--note", str(real.root / "note"))
        decided = json.loads(approver.stdout.readline())
        approver.kill()
        approver.wait()
        assert decided["decision"] == verdict.replace("perhaps", "undecided")
        state = real.settle(session)["session"]["state"]
        assert state == ("blocked" if verdict == "perhaps" else "idle")
    assert [path.name for path in real.work.iterdir()] == ["allow"]
