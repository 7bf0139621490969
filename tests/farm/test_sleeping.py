"""Sleep, with the stand-ins."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from dlgt.protocol.errors import DlgtError
from tests.farm.watching import answered, attached, sleepers, until_asleep, worker_processes


def refusal(call, *arguments, **params):
    with pytest.raises(DlgtError) as refused:
        call(*arguments, **params)
    return refused.value


def sleep(rig, session):
    return rig.call("session.sleep", session=session)["session"]


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_sleep_ends_the_processes_and_keeps_the_rest(dlgt, harness):
    session = answered(dlgt, harness=harness, alias="@kept", effort="low", approval="manual")
    before = dlgt.call("session.read", session=session)["session"]
    cursor = dlgt.call("session.fetch", session=session)["cursor"]
    assert dlgt.cli("sleep", "@kept")["session"] == before | {"asleep": True}
    assert worker_processes(dlgt) == []
    assert sleep(dlgt, session)["asleep"]

    assert dlgt.send("@kept", "ESCALATE:true")["execution_seq"] == 2
    after = dlgt.settle("@kept")["session"]
    assert (after["id"], after["state"], after["effort"]) == (session, "blocked", "low")
    assert "asleep" not in after
    (bucket,) = dlgt.call("session.fetch", session=session, cursor=cursor)["sessions"]
    assert [event["type"] for event in bucket["events"]] == ["session.busy", "session.blocked"]
    assert bucket["gaps"] == []


def test_scrollback_outlasts_sleep_and_the_raw_ring_does_not(dlgt):
    session = answered(dlgt, "FLOOD:300")
    cursor = dlgt.call("session.fetch", session=session)["cursor"]
    shown = dlgt.call("scrollback.read", session=session, lines=1000)["lines"]
    raw = dlgt.call("transcript.read_raw", session=session)
    assert len(shown) > 300 and raw["byte_len"] > 0
    sleep(dlgt, session)
    assert dlgt.call("scrollback.read", session=session, lines=1000)["lines"] == shown
    dropped = dlgt.call("transcript.read_raw", session=session)
    assert (dropped["byte_len"], dropped["next_after"]) == (0, raw["next_after"])
    assert sleepers(dlgt) == {session}

    dlgt.ask(session, "LINES:40")
    assert dlgt.call("scrollback.read", session=session, lines=1000)["lines"][: len(shown)] == shown
    (bucket,) = dlgt.call("session.fetch", session=session, cursor=cursor)["sessions"]
    assert "line 1" in bucket["screen"]["stable"]
    assert not any(row.startswith("row 1 ") for row in bucket["screen"]["stable"])


def test_the_launch_environment_comes_back_and_is_never_on_disk(dlgt):
    secret = "kept-in-memory-7f3a9c"
    session = answered(dlgt, environment=dlgt.environment | {"ONLY_AT_LAUNCH": secret})
    sleep(dlgt, session)
    files = [path for path in dlgt.root.rglob("*") if path.is_file()]
    assert any(path.name == "state.sqlite" for path in files)
    assert [path for path in files if secret.encode() in path.read_bytes()] == []
    assert secret in dlgt.ask(session, "BASH:echo $ONLY_AT_LAUNCH")["final_text"]


def test_it_sleeps_by_itself_after_the_configured_time(dlgt):
    (config := dlgt.root / "config.toml").write_text('sleep_after = "1ms"\n')
    run = ("run", "--harness", "claude", "--keep", "--", "hello")
    session = dlgt.cli(*run, env={"DLGT_CONFIG": str(config)})["session"]["id"]
    until_asleep(dlgt, session)
    assert dlgt.ask(session, "HISTORY")["final_text"] == "prompts: 2"
    until_asleep(dlgt, session)


def test_it_does_not_sleep_through_work_or_an_approval(dlgt):
    session = dlgt.new("GATE:go ESCALATE:true", approval="manual", sleep_after_ms=1)
    assert refusal(sleep, dlgt, session).code == "SESSION_BUSY"
    dlgt.model.open_gate("go")
    request = dlgt.settle(session)["session"]["blocked_on"]["request"]
    assert refusal(sleep, dlgt, session).code == "SESSION_BLOCKED"
    dlgt.call("approval.answer", session=session, request=request, decision="allow")
    assert dlgt.result(session)["status"] == "completed"


def test_attach_wakes_it_and_keeps_it_awake(dlgt):
    until_asleep(dlgt, session := answered(dlgt, sleep_after_ms=1))
    with attached(dlgt, session):
        assert refusal(sleep, dlgt, session).code == "SESSION_ATTACHED"
        assert worker_processes(dlgt) and not sleepers(dlgt)
    until_asleep(dlgt, session)


def test_a_failed_wake_says_why_and_loses_nothing(dlgt):
    session = answered(dlgt, "SAY:first")
    sleep(dlgt, session)
    program = dlgt.root / "bin" / "claude"
    script = program.read_text()
    program.write_text("#!/bin/sh\necho out of order; exit 7\n")
    error = refusal(dlgt.send, session, "HISTORY", request_id="again")
    assert (error.code, error.context["session_id"]) == ("LAUNCH_FAILED", session)
    assert "out of order" in error.message
    shown = dlgt.call("session.read", session=session)
    assert (shown["session"]["asleep"], shown["result"]["final_text"]) == (True, "first")

    program.write_text(script)
    assert dlgt.send(session, "HISTORY", request_id="again")["execution_seq"] == 2
    assert dlgt.result(session)["final_text"] == "prompts: 2"


def test_a_wake_runs_the_program_that_was_launched(dlgt):
    (programs := dlgt.work / "bin").mkdir()
    dlgt.environment["PATH"] = f"{programs}:{dlgt.environment['PATH']}"
    sleep(dlgt, session := answered(dlgt))
    (programs / "claude").write_text("#!/bin/sh\nexit 7\n")
    (programs / "claude").chmod(0o755)
    assert dlgt.ask(session, "HISTORY")["final_text"] == "prompts: 2"


def test_prompts_that_race_to_wake_it_all_run_once(dlgt):
    session = answered(dlgt, sleep_after_ms=1)
    prompts = [f"SAY:{number}" for number in range(5)]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda p: dlgt.send(session, p, delivery="queue", request_id=p), prompts))
    results = dlgt.call("session.wait", request_ids=prompts, timeout_ms=60_000)["results"]
    assert [result["final_text"] for result in results] == list("01234")
    assert sorted(dlgt.model.prompts()[1:]) == prompts


def test_a_sleeping_session_can_be_restarted_forked_and_stopped(dlgt):
    sleep(dlgt, session := answered(dlgt, harness="codex"))
    launch = {"session": session, "environment": dlgt.environment}
    assert "asleep" not in dlgt.call("session.restart", **launch)["session"]
    sleep(dlgt, session)
    fork = dlgt.call("session.fork", request_id="fork", **launch)["session"]["id"]
    sleep(dlgt, fork)
    assert dlgt.ask(fork, "HISTORY")["final_text"] == "prompts: 2"
    assert dlgt.call("session.cancel", session=session)["canceled"] is False
    assert sleepers(dlgt) == {session}
    dlgt.call("session.stop", session=session)
    stopped = dlgt.call("session.read", session=session)["session"]
    assert (stopped["state"], stopped.get("asleep")) == ("stopped", None)
    assert refusal(sleep, dlgt, session).code == "SESSION_UNAVAILABLE"
