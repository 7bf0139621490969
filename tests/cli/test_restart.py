"""v1, "restart"."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.checked_rig import new_command, send_command, unique


def test_restart_replaces_the_process_and_keeps_identity_history_and_conversation(shared, harness):
    session = shared.idle("BASH:echo $PPID", harness)
    before = shared.show(session)
    restarted = shared.ok("restart", session)["session"]
    assert (restarted["id"], restarted["alias"]) == (session, before["session"]["alias"])
    assert restarted["state"] == "idle"
    assert shared.show(session)["result"]["final_text"] == before["result"]["final_text"]
    assert shared.event_types(session) == [
        "created",
        "ready",
        "busy",
        "idle",
        "restarting",
        "ready",
    ]
    assert shared.ask(session, "HISTORY")["final_text"] == "prompts: 2"
    again = shared.ask(session, "BASH:echo $PPID")
    assert again["execution_seq"] == 3
    assert again["final_text"] != before["result"]["final_text"]


def test_scrollback_raw_output_cursors_and_harness_options_survive(shared):
    receipt = shared.ok(
        *new_command("--harness-option", "add-dir=/kept", prompt="SAY:earlier", harness="claude")
    )
    shared.result(session := receipt["session"]["id"])
    shared.ok("restart", session)
    assert "earlier" in shared.ok("scrollback", session)["lines"]
    assert shared.cli("logs", session, "--raw").stdout.count(b"--add-dir=/kept") == 2
    screen = shared.ok("fetch", session, "--cursor", receipt["cursor"])["sessions"][0]["screen"]
    assert (screen["reset"], screen["reset_reason"]) == (True, "restart")
    assert "earlier" in screen["stable"]


@pytest.mark.parametrize("state", ["busy", "blocked"])
def test_an_active_execution_is_interrupted_first(shared, state):
    session = getattr(shared, state)()
    assert shared.ok("restart", session)["session"]["state"] == "idle"
    assert shared.show(session)["result"]["status"] == "interrupted"
    assert shared.ask(session, "SAY:next")["final_text"] == "next"


@pytest.mark.parametrize("state", ["stopped", "failed"])
def test_a_session_that_has_ended_may_be_restarted(shared, state):
    session = shared.idle("CRASH" if state == "failed" else "hello")
    shared.ok("stop", session)
    assert shared.state(session) == state
    restarted = shared.ok("restart", session)["session"]
    assert restarted["state"] == "idle"
    assert "error" not in restarted
    assert shared.ask(session, "hello")["execution_seq"] == 2


def test_restart_renames_nobody_if_the_alias_has_a_new_owner(shared):
    shared.ok("stop", first := shared.idle(alias="@moved"))
    second = shared.idle(alias="@moved")
    assert shared.refused("ALIAS_IN_USE", "restart", first)["session_id"] == second
    assert shared.show(first)["session"].items() >= {"alias": "@moved", "state": "stopped"}.items()


def test_a_restarting_session_keeps_its_alias_and_refuses_other_operations(shared):
    session = shared.idle(alias="@held")
    os.mkfifo(gate := shared.root / unique())
    env = {"DLGT_CODEX_BIN": shared.program(f'[ $1 = app-server ] && cat {gate}; exec codex "$@"')}
    with ThreadPoolExecutor() as pool:
        restarting = pool.submit(shared.ok, "restart", session, env=env)
        with gate.open("w"):
            assert shared.state(session) == "restarting"
            shared.refused("ALIAS_IN_USE", *new_command("--alias", "@held"))
            for command in (["restart", session], ["cancel", session], send_command(session)):
                shared.refused("SESSION_UNAVAILABLE", *command)
        assert restarting.result()["session"]["state"] == "idle"


def test_a_restart_that_times_out_fails_the_session_by_its_id(shared):
    session, env = shared.idle(), {"DLGT_CODEX_BIN": shared.program("exec sleep 600")}
    error = shared.refused("LAUNCH_FAILED", "restart", session, "--startup-timeout=200ms", env=env)
    assert error["session_id"] == session
    assert shared.show(session)["session"]["error"]["code"] == "LAUNCH_FAILED"


def test_stop_ends_a_restart(shared):
    session, env = shared.idle(), {"DLGT_CODEX_BIN": shared.program("exec sleep 600")}
    with ThreadPoolExecutor() as pool:
        restarting = pool.submit(shared.refused, "LAUNCH_FAILED", "restart", session, env=env)
        shared.wait_for_event(session, "session.restarting")
        shared.ok("stop", session)
        assert "stopped" in restarting.result()["message"]
    assert shared.state(session) == "stopped"


def test_the_environment_comes_afresh_from_the_caller(shared):
    session = shared.ok(*new_command("--env", "OLD=1"))["session"]["id"]
    shared.result(session)
    shared.ok("restart", session, "--env", "NEW=2")
    assert shared.ask(session, "BASH:echo [$OLD] [$NEW]")["final_text"] == "Tool said: [] [2]"
