"""v1, "Session commands"."""

import contextlib
import os

import psutil
import pytest

from tests.cli.checked_rig import unique


def test_list_has_active_sessions_and_all_adds_those_that_have_ended(rig):
    def listed(*command):
        return [(session["id"], session["state"]) for session in rig.ok(*command)["sessions"]]

    stopped, busy, failed = rig.idle(), rig.busy(), rig.idle("CRASH")
    rig.ok("stop", stopped)
    assert listed("list") == listed("ls") == [(busy, "busy")]
    assert listed("list", "--all") == [(stopped, "stopped"), (busy, "busy"), (failed, "failed")]


def test_show_has_the_resolved_model_and_the_latest_result(shared):
    session = shared.idle("SAY:one")
    shared.ask(session, "SAY:two")
    shared.send(session, "HANG")
    shown = shared.ok("show", session)
    assert (shown["execution_seq"], shown["result"]["final_text"]) == (3, "two")
    assert shown["session"]["model"] == "scripted"


def test_only_a_busy_session_has_the_two_timers_and_silence_changes_nothing(shared):
    timers = {"busy_for_ms", "pty_quiet_for_ms"}
    session = shared.idle(harness="claude")
    assert not timers & shared.show(session)["session"].keys()
    assert not timers & shared.show(shared.blocked())["session"].keys()
    accepted = shared.send(session, "HANG")["session"]
    assert accepted["pty_quiet_for_ms"] == accepted["busy_for_ms"], "earlier silence is not counted"
    page = shared.call("session.fetch", session=session, until="result", wait_ms=100)
    later = page["sessions"][0]["session"]
    assert later["state"] == "busy"
    assert 0 <= later["pty_quiet_for_ms"] <= later["busy_for_ms"] >= 100


@pytest.mark.parametrize("force", [False, True])
def test_stop_interrupts_the_work_and_returns_with_every_process_gone(shared, harness, force):
    os.mkfifo(report := shared.root / unique())
    session = shared.new(f"BASH:echo $$ $PPID > {report}; exec sleep 600", harness)
    processes = [psutil.Process(int(pid)) for pid in report.read_text().split()]
    reply = shared.ok("stop", session, *["--force"] * force)
    assert reply == {"session_id": session, "force": force, "stopping": True}
    assert [process for process in processes if process.is_running()] == []
    assert shared.show(session)["result"]["status"] == "interrupted"
    assert shared.event_types(session)[-2:] == ["stopping", "stopped"]


def test_stopping_again_does_nothing(shared):
    shared.ok("stop", session := shared.idle())
    assert shared.ok("stop", session)["stopping"] is False
    assert shared.event_types(session).count("stopped") == 1


def test_attach_needs_a_terminal_and_points_at_fetch(shared):
    assert "fetch" in str(shared.refused("ATTACH_REQUIRES_TTY", "attach", shared.idle()))


def test_the_attach_lease_is_exclusive_unless_stolen(shared):
    session = shared.idle()
    with contextlib.closing(shared.connect()) as first:
        first.call("session.attach", {"session": session})
        with shared.refusing("ALREADY_ATTACHED"):
            shared.call("session.attach", session=session)
        shared.call("session.attach", session=session, steal=True)
        while b'"end"' not in (line := first.receive_line()):
            pass
    assert line == b'{"end":"stolen"}\n'
