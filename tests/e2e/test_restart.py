import uuid


def test_restart_interrupts_the_execution_and_keeps_the_conversation(real, harness):
    session = real.new("SAY:before the restart", harness, alias="@kept")
    real.result(session)
    real.send(session, "HANG")
    real.model.wait_for("HANG")
    restarted = real.cli("restart", session)["session"]
    assert (restarted["id"], restarted["alias"], restarted["state"]) == (session, "@kept", "idle")
    assert real.cli("show", session)["result"]["status"] == "interrupted"
    assert real.ask(session, "SAY:after")["execution_seq"] == 3
    assert "before the restart" in str(real.model.requests[-1].body)
    real.wait_for_screen(session, "before the restart")


def test_a_session_stopped_at_once_can_be_restarted(real, harness):
    session = real.new("HANG", harness)
    real.call("session.stop", session=session, force=True)
    assert real.cli("restart", session)["session"]["state"] == "idle"
    assert real.ask(session, "SAY:back")["final_text"] == "back"


def test_resume_continues_the_conversation_after_the_daemon_has_exited(real, harness):
    session = real.new("first", harness)
    real.result(session)
    real.cli("server", "stop")
    refused = real.cli("send", session, "--request-id", "plain", "--", "HISTORY")
    assert refused["error"]["code"] == "SESSION_NOT_RUNNING"
    resumed = real.cli("send", session, "--resume", "--request-id", "again", "--", "HISTORY")
    assert resumed["session"]["id"] == session
    assert real.result(session)["final_text"] == "prompts: 2"


def forget(real, session):
    for transcript in real.home.rglob(f"*{session.partition(':')[2]}.jsonl"):
        transcript.unlink()


def test_a_conversation_that_was_never_written_starts_afresh(real, harness):
    session = real.new("HANG", harness)
    real.cli("server", "stop")
    forget(real, session)
    assert real.cli("run", "--session", session, "HISTORY")["result"]["final_text"] == "prompts: 1"
    assert real.cli("show", session)["execution_seq"] == 2


def test_so_does_a_claude_transcript_that_was_cut_off_before_its_first_message(real):
    session = real.new("HANG")
    real.cli("server", "stop")
    (transcript,) = real.home.rglob(f"{session.partition(':')[2]}.jsonl")
    transcript.write_text(transcript.read_text().partition('{"parentUuid"')[0])
    assert real.cli("run", "--session", session, "HISTORY")["result"]["final_text"] == "prompts: 1"


def test_one_that_had_answers_and_is_lost_does_not_go_on_as_a_blank_one(real, harness):
    real.result(session := real.new("first", harness))
    real.cli("server", "stop")
    forget(real, session)
    assert real.cli("run", "--session", session, "HISTORY")["error"]["code"] == "LAUNCH_FAILED"


def test_resuming_an_unknown_conversation_fails_with_the_providers_words(real, harness):
    failed = real.cli("send", f"{harness}:{uuid.uuid4()}", "--resume", "--request-id", "x", "hi")
    assert failed["error"]["code"] == "LAUNCH_FAILED"
    assert " found " in failed["error"]["message"]
    assert real.cli("list", "--all")["sessions"] == []
