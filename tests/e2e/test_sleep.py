import base64
import json

import pytest

from tests.farm.watching import answered, attached, sleepers, until_asleep, worker_processes


@pytest.mark.parametrize("harness", ["claude", "codex", "grok", "api"])
def test_the_conversation_cursor_and_screen_outlast_sleep(real, harness):
    model = {"model": "anthropic/scripted"} if harness == "api" else {}
    real.environment["ONLY_AT_LAUNCH"] = secret = "kept-in-memory-7f3a9c"
    session = answered(real, "SAY:before the nap", harness, alias="@nap", approval="full", **model)
    del real.environment["ONLY_AT_LAUNCH"]
    real.wait_for_screen(session, "before the nap")
    cursor = real.call("session.fetch", session=session)["cursor"]
    assert real.cli("sleep", "@nap")["session"]["asleep"]
    assert worker_processes(real) == [] or harness == "api"  # whose Sessions share one
    assert "before the nap" in "\n".join(real.cli("scrollback", "@nap")["lines"])
    stored = [path for path in (real.home / ".dlgt").rglob("*") if path.is_file()]
    assert stored and not any(secret.encode() in path.read_bytes() for path in stored)

    ran = real.cli("run", "--session", "@nap", "--", "HISTORY")
    assert (ran["session"]["id"], ran["result"]["final_text"]) == (session, "prompts: 2")
    assert real.cli("show", "@nap")["session"]["state"] == "idle"
    (bucket,) = real.call("session.fetch", session=session, cursor=cursor)["sessions"]
    assert [result["final_text"] for result in bucket["results"]] == ["prompts: 2"]
    assert [event["type"] for event in bucket["events"]] == ["session.busy", "session.idle"]
    assert secret in real.ask(session, "BASH:echo $ONLY_AT_LAUNCH")["final_text"]


def test_a_sleep_straight_after_a_result_loses_no_turn_and_attach_wakes_it(real, harness):
    session = answered(real, "SAY:first answer", harness, sleep_after_ms=1)
    until_asleep(real, session)
    assert real.ask(session, "HISTORY")["final_text"] == "prompts: 2"
    until_asleep(real, session)
    with attached(real, session) as connection:
        assert real.cli("sleep", session)["error"]["code"] == "SESSION_ATTACHED"
        connection.send({"keys": base64.b64encode(b"x").decode()})
        shown = b""
        while b"prompts:" not in shown:
            shown += base64.b64decode(json.loads(connection.receive_line())["data"])
        assert worker_processes(real)
    until_asleep(real, session)
    assert real.ask(session, "HISTORY")["final_text"] == "prompts: 3"
    real.call("session.stop", session=session)
    turns = real.call("turn.list", session=session)["turns"]
    assert [turn["usage"]["output_tokens"] for turn in turns] == [7, 7, 7]


def test_it_does_not_sleep_through_a_background_command(real, harness, tool):
    session = answered(real, f"BACKGROUND:{tool.command}", harness, approval="full", max_awake=1)
    tool.wait_until_running()
    assert real.cli("sleep", session)["error"]["code"] == "SESSION_BUSY"
    until_asleep(real, other := answered(real, harness=harness, max_awake=1))
    assert sleepers(real) == {other}
    assert not tool.ends_within(0)


def test_it_does_not_sleep_through_a_schedule(real):
    yearly = json.dumps({"cron": "7 3 29 2 *", "prompt": "hello"})
    session = answered(real, f"CALL:CronCreate {yearly}", approval="full")
    assert real.cli("sleep", session)["error"]["code"] == "SESSION_BUSY"
    listed = real.ask(session, "CALL:CronList {}")["final_text"]
    job = listed.removeprefix("Tool said: ").split()[0]
    real.ask(session, f"CALL:CronDelete {json.dumps({'id': job})}")
    assert real.cli("sleep", session)["session"]["asleep"]


def test_a_wake_fails_clearly_while_its_directory_or_conversation_is_gone(real, harness):
    def failure_without(path):
        moved = path.rename(real.root / "moved")
        error = real.cli(*send)["error"]
        assert error["code"] == "LAUNCH_FAILED" and sleepers(real) == {session}
        moved.replace(path)
        return error["message"]

    (project := real.work / "project").mkdir()
    session = answered(real, harness=harness, cwd=str(project))
    send, provider_id = ("send", session, "--request-id=2", "--", "HISTORY"), session.split(":")[1]
    real.call("session.sleep", session=session)
    assert str(project) in failure_without(project)
    (transcript,) = real.home.rglob(f"*{provider_id}.jsonl")
    assert provider_id in failure_without(transcript)
    assert real.cli(*send)["execution_seq"] == 2
    assert real.result(session)["final_text"] == "prompts: 2"
