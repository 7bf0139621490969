"""A configured ACP agent, played by the stand-in: its turns, its faults and its screen."""

import json
import sys

import pytest

from dlgt.protocol.errors import DlgtError
from dlgt.testing.rig import Rig

STAND_IN = [sys.executable, "-m", "dlgt.testing.standins.acp"]


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        yield rig


def new(rig, prompt, command=STAND_IN, **params):
    return rig.new(prompt, "mine", harness_config={"command": command}, **params)


def update(**fields):
    params = {"sessionId": "SESSION", "update": fields}
    return f"PRINT {json.dumps({'method': 'session/update', 'params': params})}\n"


def chunk(text, **fields):
    content = {"type": "text", "text": text}
    return update(sessionUpdate="agent_message_chunk", content=content, **fields)


def permission(number, command):
    options = [{"optionId": "yes", "kind": "allow_once"}]
    params = {"sessionId": "SESSION", "toolCall": {"title": command}, "options": options}
    request = {"id": number, "method": "session/request_permission", "params": params}
    return f"PRINT {json.dumps(request)}\n"


def screen(rig, session):
    return "\n".join(rig.call("scrollback.read", session=session)["lines"])


def test_a_command_in_the_config_file_is_a_harness_and_resumes_without_its_replay(rig):
    (config := rig.root / "config.toml").write_text(
        f"[harnesses.mine]\ncommand = {json.dumps(STAND_IN)}\n"
    )
    env = {"DLGT_CONFIG": str(config)}
    assert "mine" in [harness["id"] for harness in rig.cli("harnesses", env=env)["harnesses"]]
    session = rig.cli("run", "--harness", "mine", "--", "first", env=env)["session"]["id"]
    ran = rig.cli("run", "--session", session, "--", "HISTORY", env=env)
    assert ran["result"]["final_text"] == "prompts: 2"


def test_under_auto_it_is_put_in_its_asking_mode_and_the_command_is_what_is_shown(rig):
    shown = rig.settle(new(rig, "BASH:touch unasked"))
    assert shown["session"]["blocked_on"]["summary"] == "touch unasked"
    assert not (rig.work / "unasked").exists()


def test_it_does_not_sleep_while_a_command_that_it_has_left_is_running(rig):
    for command, can_sleep in (("true", True), ("sleep 600 >/dev/null 2>&1 &", False)):
        rig.result(session := new(rig, f"BASH:{command}", approval="full"))
        assert rig.cli("sleep", session)["ok"] == can_sleep


def test_under_full_whatever_it_asks_is_allowed(rig):
    result = rig.result(new(rig, permission(7, "anything") + "BASH:echo hi", approval="full"))
    assert result["final_text"] == "Tool said: hi"


def test_requests_that_come_together_are_answered_one_by_one(rig):
    session = new(rig, permission(7, "one") + permission(8, "two") + "HANG")
    for expected in ("one", "two"):
        rig.settle(session)
        (request,) = rig.cli("approvals", session)["approvals"]
        assert request["summary"] == expected
        assert rig.cli("answer", session, f"--request={request['request']}", "allow")["ok"]
    assert rig.call("session.read", session=session)["session"]["state"] == "busy"


def test_only_the_last_message_is_the_answer(rig):
    prompt = chunk("thinking aloud", messageId="a") + "SAY:the answer"
    assert rig.result(new(rig, prompt))["final_text"] == "the answer"


def test_a_large_answer_arrives_whole_after_a_large_prompt(rig):
    result = rig.result(new(rig, "x" * 900_000 + " BIG:1500000"))
    assert len(result["final_text"]) == 1_500_000


def test_updates_of_the_wrong_shape_and_unknown_requests_do_no_harm(rig):
    odd = [
        update(sessionUpdate="agent_message_chunk", content=7),
        update(sessionUpdate="tool_call", toolCallId=[], content="x", rawInput=3, status="failed"),
        update(sessionUpdate=["new"]),
        chunk("half a pair: \ud83d", messageId="a"),
        'PRINT {"id": "x", "method": "fs/read_text_file", "params": []}\n',
        'PRINT {"id": 999, "result": null}\n',
    ]
    session = new(rig, "".join(odd) + "SAY:fine")
    assert rig.result(session)["final_text"] == "fine"
    assert "half a pair: ?" in screen(rig, session)


def test_controls_in_its_text_are_escaped_on_the_screen_and_kept_in_the_result(rig):
    session = new(rig, chunk("\x1b]52;c;aGk=\x07\x9b2J\u202e") + "SAY:end")
    assert rig.result(session)["final_text"].startswith("\x1b]52")
    assert r"\x1b]52;c;aGk=\x07\x9b2J\u202eend" in screen(rig, session)


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("PRINT Segmentation fault", "not JSON-RPC: 'Segmentation fault'"),
        ("PRINT [1, 2]", "not JSON-RPC"),
        ("PRINT " + "[" * 5000, "not JSON-RPC"),
        ("CRASH", "exited with status 3"),
    ],
    ids=["text", "other JSON", "deep JSON", "exit"],
)
def test_junk_or_an_exit_fails_only_its_own_session_with_the_tail_of_stderr(rig, prompt, words):
    bystander, session = new(rig, "HANG"), new(rig, "first")
    rig.result(session)
    error = rig.ask(session, prompt)["error"]
    assert error["code"] == "HARNESS_EXITED"
    assert words in error["message"]
    assert "the stand-in has started" in error["message"]
    assert rig.environment["SCRIPTED_API_KEY"] not in error["message"]
    assert rig.call("session.cancel", session=bystander)["result"]["status"] == "canceled"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo Welcome; exec sleep 60", "not JSON-RPC: 'Welcome'"),
        ("exit 2", "exited with status 2"),
        ("exec sleep 60", "not ready within"),
        ("exec sleep 60 >&-", "closed its output"),
        ("exec cat /dev/zero", "a line of more than"),
        ("""read a; echo '{"id":1,"result":{"protocolVersion":9}}'; read a""", "speaks ACP 9"),
    ],
)
def test_an_agent_that_does_not_start_fails_the_launch_with_its_stderr(rig, script, words):
    patience = 1000 if words == "not ready within" else 60_000
    with pytest.raises(DlgtError) as raised:
        new(rig, "hi", ["sh", "-c", f"echo no licence >&2; {script}"], startup_timeout_ms=patience)
    assert raised.value.code == "LAUNCH_FAILED"
    assert words in raised.value.message
    assert "no licence" in raised.value.message


def test_what_the_agent_turns_out_not_to_offer_is_unsupported(rig):
    session = new(rig, "first", [*STAND_IN, "--no-load"])
    rig.result(session)
    assert rig.cli("fork", session, "--request-id", "f")["error"]["code"] == "UNSUPPORTED"
    with pytest.raises(DlgtError) as raised:
        new(rig, "hi", effort="high")
    assert raised.value.code == "UNSUPPORTED"
    rig.call("session.stop", session=session)
    rig.wait_for_event(session, "session.stopped")
    assert rig.cli("run", "--session", session, "--", "hi")["error"]["code"] == "UNSUPPORTED"


@pytest.mark.parametrize("command", [[], "sh", ["sh", 1], [""], ["sh", "a\0b"], None])
def test_a_command_that_is_not_a_list_of_words_is_refused_by_its_key(rig, command):
    with pytest.raises(DlgtError, match=r"harnesses\.mine\.command"):
        new(rig, "hi", command)
