"""What a daemon makes of the Sessions of other daemons, dead or alive."""

import contextlib

import psutil
import pytest

from specs.daemon_invariants import settled
from tests.cli.checked_rig import assert_gone, new_command, send_command


@pytest.mark.parametrize("ending", ["killed", "stopped"])
def test_a_session_of_an_earlier_daemon_can_be_read_resumed_and_restarted(rig, ending):
    (cwd := rig.work / "there").mkdir()
    choices = ("--cwd", str(cwd), "--model", "chosen", "--approval", "full", "--alias", "@old")
    command = new_command(*choices, prompt="LINES:60", harness="claude")
    receipt = rig.ok(*command)
    result = settled(rig.result(session := receipt["session"]["id"]))
    events, rows = rig.ok("events", session)["events"], rig.ok("scrollback", session)["lines"]
    rig.kill_daemon() if ending == "killed" else rig.ok("server", "stop")

    assert rig.ok("list")["sessions"] == []
    (listed,) = rig.ok("list", "--all")["sessions"]
    shown = rig.ok("show", "@old")
    assert (listed["state"], shown["session"]) == ("stopped", listed)
    assert settled(shown["result"]) == result
    (turn,) = rig.ok("turns", session)["turns"]
    assert (turn["prompt"], turn["final_text"]) == ("LINES:60", result["final_text"])
    assert rig.ok("events", session)["events"][: len(events)] == events
    assert "line 1" in rows and rig.ok("scrollback", session)["lines"] == rows
    assert rig.ok("fetch", session)["sessions"][0]["screen"]["live"][-1] == "line 60"
    rig.refused("CURSOR_EXPIRED", "fetch", session, "--cursor", receipt["cursor"])

    replay = rig.ok(*command)
    assert replay == receipt | {"replayed": True, "cursor": replay["cursor"]}
    (page,) = rig.ok("fetch", session, "--cursor", replay["cursor"])["sessions"]
    assert page["results"][0]["final_text"] == result["final_text"]

    rig.refused("SESSION_NOT_RUNNING", *send_command(session))
    if ending == "stopped":
        assert rig.ok("restart", session)["session"]["state"] == "idle"
    resumed = rig.ok(*send_command(session, "--resume", prompt="HISTORY"))
    same = [resumed["session"][name] for name in ("id", "alias", "cwd", "model", "approval")]
    assert (same, resumed["execution_seq"]) == ([session, "@old", str(cwd), "chosen", "full"], 2)
    assert rig.result(session)["final_text"] == "prompts: 2"
    assert rig.model.prompts() == ["LINES:60", "HISTORY"]


def test_a_request_id_is_free_again_once_its_daemon_and_its_window_have_ended(rig):
    def run(request_id, window_ms):
        params = {"harness": "codex", "cwd": str(rig.work), "environment": rig.environment}
        params |= {"prompt": request_id, "request_id": request_id, "replay_window_ms": window_ms}
        return rig.call("session.run", **params).get("replayed", False)

    assert [run("daily", 0), run("daily", 0), run("once", None)] == [False, True, False]
    rig.ok("server", "stop")
    assert [run("daily", 0), run("daily", 0), run("once", None)] == [False, True, True]
    assert rig.model.prompts() == ["daily", "once", "daily"]


def test_a_prompt_whose_delivery_is_in_doubt_is_never_delivered_again(rig):
    session = rig.idle()
    params = {"session": session, "prompt": "LATE:later", "request_id": "r", "resume": True}
    params["environment"] = rig.environment
    with contextlib.closing(rig.connect()) as connection:
        connection.send({"id": 1, "method": "session.send", "params": params})
        rig.wait_for_event(session, "session.busy", 2)
        rig.kill_daemon()
    replay = rig.call("session.send", **params)
    assert (replay["replayed"], replay["submission"]) == (True, "pending")
    (page,) = rig.ok(*replay["action"].split()[1:])["sessions"]
    assert (page["session"]["state"], page["results"][0]["status"]) == ("stopped", "interrupted")
    assert rig.model.prompts() == ["hello"]


def test_the_next_daemon_ends_the_strays_of_one_that_died_with_its_reaper(rig):
    session = rig.idle("BASH:(env -i setsid sleep 600 </dev/null >/dev/null 2>&1 &)")
    family = rig.daemon().children(recursive=True)
    (stray,) = (process for process in family if process.name() == "sleep")
    rig.kill_daemon(reaper_too=True)
    assert stray.status() != psutil.STATUS_ZOMBIE
    assert rig.state(session) == "stopped"
    assert_gone(family)


def test_a_run_that_loses_its_daemon_says_so_at_once_and_a_retry_has_the_result(rig):
    run = ["run", "--harness", "codex", "--alias", "@a", "--request-id", "r", "--", "HANG"]
    with rig.start(*run) as call:
        rig.model.wait_for("HANG")
        rig.kill_daemon()
        assert b'"code":"RPC_UNAVAILABLE"' in call.communicate(timeout=10)[0]
    assert call.returncode == 1
    assert (rig.cli(*run)["result"]["status"], rig.model.prompts()) == ("interrupted", ["HANG"])


def test_what_a_live_daemon_owns_is_left_alone_until_that_one_dies(rig):
    """A second socket gives a second daemon on the same store, as another version has."""
    second = {"DLGT_SOCKET": rig.paths.socket_of("0.0.1")}
    command = new_command(prompt="GATE:go SAY:undisturbed")
    session = rig.ok(*command)["session"]["id"]
    try:
        assert rig.ok("list", "--all", env=second)["sessions"] == []
        assert rig.ok(*command, env=second)["replayed"]
        resume = send_command(session, "--resume")
        rig.refused("SESSION_BUSY", *resume, env=second)  # by its owner
        rig.model.open_gate("go")
        assert rig.result(session)["final_text"] == "undisturbed"

        rig.send(session, "HANG")
        rig.kill_daemon()
        assert rig.ok("show", session, env=second)["result"]["status"] == "interrupted"
        assert rig.ok(*resume, env=second)["execution_seq"] == 3
    finally:
        rig.ok("server", "stop", env=second)
