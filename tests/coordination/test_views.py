import json
import os
import pty
import shlex

import pytest

from tests.cli.checked_rig import unique


def on_a_terminal(rig, *arguments):
    ours, theirs = pty.openpty()
    process = rig.start(*arguments, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as screen:
        try:
            while data := screen.read(65536):
                shown += data
        except OSError:
            process.wait()
    return shown.decode()


def test_approvals_shows_the_whole_command_escaped_and_the_commands_that_answer_it(shared):
    command = f"echo {'x' * 3000} \u202e; rm -rf tail"
    session = shared.new(f"BASH:{command}", "codex", approval="manual")
    shared.settle(session)
    shown = shared.cli("approvals", session, "--human").stdout.decode()
    assert command.replace("\u202e", "\\u202e") in shown
    assert '"method"' in shared.cli("approvals", session, "--human", "--full").stdout.decode()
    allow, deny = (line for line in shown.splitlines() if line.startswith("dlgt answer"))
    assert allow.endswith(" allow")
    shared.ok(*shlex.split(deny)[1:])
    assert shared.result(session)["final_text"] == "Tool said: denied"


def test_of_two_answers_the_first_wins(shared, harness):
    session = shared.blocked(harness)
    answer = (
        "answer",
        session,
        "--request",
        str(shared.show(session)["session"]["blocked_on"]["request"]),
    )
    callers = {word: shared.start(*answer, word) for word in ("allow", "deny")}
    (winner,) = (word for word, caller in callers.items() if caller.wait() == 0)
    assert ("approved" in shared.result(session)["final_text"]) == (winner == "allow")


def test_follow_all_streams_every_session(rig):
    follower = rig.start("follow", "--all", "--after", "0")
    sessions = {rig.idle("SAY:one"), rig.idle("SAY:two", "claude")}
    items = [json.loads(follower.stdout.readline()) for _ in range(6)]
    follower.kill()
    follower.wait()
    assert [item["type"] for item in items] == ["prompt", "message", "result"] * 2
    assert {item["session_id"] for item in items} == sessions


@pytest.mark.parametrize("whom", ["@one", "--all"])
def test_a_follow_that_loses_its_daemon_fails(rig, whom):
    rig.new("HANG", "codex", alias="@one")
    follower = rig.start("follow", whom)
    assert json.loads(follower.stdout.readline())["type"] == "prompt"
    rig.kill_daemon()
    assert json.loads(follower.stdout.readline())["error"]["code"] == "RPC_UNAVAILABLE"
    assert follower.wait() != 0


def test_run_human_keeps_standard_output_for_the_answer(shared):
    ran = shared.cli("run", "--human", "--harness", "codex", "--", "SAY:the answer")
    assert (ran.status, ran.stdout) == (0, b"the answer\n")
    assert b"the answer" not in ran.stderr


def test_run_human_on_a_terminal_has_a_progress_line_and_reports_its_status(shared):
    shown = on_a_terminal(
        shared, "run", "--human", "--harness", "codex", "--timeout", "1500ms", "HANG"
    )
    assert "… working" in shown
    assert (
        shown.index("7501;state=working")
        < shown.index("7501;state=error")
        < shown.index("WAIT_TIMEOUT")
    )


def test_run_human_ends_at_a_request(shared):
    ran = shared.cli(
        "run", "--human", "--harness", "codex", "--approval", "manual", f"BASH:{unique()}"
    )
    assert ran.status == 4
