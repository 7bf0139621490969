"""Two installed versions in one home. The scripted CLIs serve, since no vendor is concerned."""

import shlex
import shutil
import time

import pytest

from tests.releases import CURRENT, NEXT, Repository, stop_other_daemons


@pytest.fixture
def origin(dlgt, tmp_path_factory):
    yield Repository(dlgt, tmp_path_factory.getbasetemp() / "uv")
    stop_other_daemons(dlgt)


@pytest.fixture
def newer(origin):
    origin.release(NEXT)
    return origin.install(NEXT)


def new(copy, prompt, *options):
    created = copy.cli("run", "--harness", "codex", "--detach", "--keep", *options, "--", prompt)
    return created["session"]["id"]


def eventually(look):
    """The daemon's check for a release runs in the background, and announces nothing."""
    deadline = time.monotonic() + 60
    while not (seen := look()):
        assert time.monotonic() < deadline
    return seen


def test_each_version_has_its_own_daemon_and_list_can_ask_them_all(dlgt, newer):
    old, young, ended = dlgt.new("hello"), new(newer, "hello"), dlgt.new("hello")
    dlgt.cli("stop", ended)
    assert [session["id"] for session in newer.cli("list")["sessions"]] == [young]
    run = dlgt.home / ".dlgt" / "run"
    for copy in (dlgt, newer):
        listed = copy.cli("list", "--all-versions")["sessions"]
        assert {s["id"]: (s["runtime_version"], s["runtime_socket"]) for s in listed} == {
            old: (CURRENT, str(run / CURRENT / "dlgt.sock")),
            young: (NEXT, str(run / NEXT / "dlgt.sock")),
        }
    assert len(newer.cli("list", "--all-versions", "--all")["sessions"]) == 3


def test_send_routes_to_the_daemon_that_owns_the_session(dlgt, newer):
    session = dlgt.new("hello")
    dlgt.result(session)
    for seq, options in enumerate([(), ("--resume",)], start=2):
        sent = newer.cli("send", session, *options, "--request-id", str(seq), "--", "HISTORY")
        assert sent["execution_seq"] == seq
        assert dlgt.result(session)["final_text"].endswith(str(seq))
    assert list(dlgt.paths.sockets_by_version()) == [CURRENT]

    # The store says whose it is, so not even the other daemon, asked outright, runs it as well.
    second = {"DLGT_SOCKET": dlgt.paths.socket_of(NEXT)}
    ran = newer.cli("run", "--session", session, "--keep", "--", "HISTORY", env=second)
    assert ran["result"]["final_text"].endswith("4")
    assert newer.cli("list", env=second)["sessions"] == []


def test_a_newer_client_can_follow_advice_about_an_older_daemons_busy_session(dlgt, newer):
    session = dlgt.new("GATE:go SAY:finished", alias="@old")
    assert newer.cli("send", session, "--request-id", "1", "--", "more").status == 5
    dlgt.model.open_gate("go")
    fetched = newer.cli("fetch", "@old", "--until", "result", "--wait", "60s")
    assert fetched["runtime"]["version"] == CURRENT
    assert fetched["sessions"][0]["results"][0]["final_text"] == "finished"

    hint = newer.cli("run", "--session", session, "--timeout", "0", "--", "HANG")["error"]["hint"]
    assert newer.cli("cancel", session)["result"]["status"] == "canceled"
    assert newer.cli(*shlex.split(hint)[1:])["results"][0]["status"] == "canceled"
    dlgt.send(session, "HANG")
    assert newer.cli("stop", session).status == 0
    assert newer.cli("show", session)["result"]["status"] == "interrupted"


def test_a_stale_socket_of_another_version_is_passed_over(dlgt, newer):
    dlgt.daemon().kill()
    eventually(lambda: dlgt.cli("list", "--no-spawn").status)
    session = new(newer, "hello")
    assert newer.cli("show", session)["session"]["id"] == session
    assert len(newer.cli("list", "--all-versions")["sessions"]) == 1


def test_successful_commands_carry_the_update_notice(origin):
    copy = origin.install()
    origin.release(NEXT)
    assert eventually(lambda: copy.cli("list").json.get("info")) == {
        "code": "UPDATE_AVAILABLE",
        "current_version": CURRENT,
        "latest_version": NEXT,
        "command": "dlgt update",
    }
    assert copy.cli("list", "--human").stderr.decode() == f"dlgt {NEXT} is out: dlgt update\n"
    assert "info" not in copy.cli("show", "@nobody").json
    release = copy.cli("doctor", "--json", "--probe")["checks"][-1]
    assert (release["status"], release["hint"]) == ("warn", "dlgt update")


def test_update_check_uses_the_callers_git_and_ssh_agent(dlgt, origin):
    copy = origin.install()
    origin.release(NEXT)
    git = dlgt.root / "bin" / "git"
    git.write_text(f'#!/bin/sh\necho "$SSH_AUTH_SOCK" > ~/agent\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    eventually(lambda: "info" in copy.cli("list", env={"SSH_AUTH_SOCK": "/my/agent"}).json)
    assert (dlgt.home / "agent").read_text() == "/my/agent\n"


def test_daemon_keeps_serving_and_launching_after_its_package_is_replaced(dlgt, origin):
    copy = origin.install()
    busy = new(copy, "GATE:go SAY:survived")
    # A release in which nothing that the old daemon could still load would work.
    for folder in ("dlgt/daemon", "dlgt/harness", "dlgt/terminal", "dlgt/core", "reaper"):
        for module in (origin.path / folder).rglob("*.py"):
            module.write_text("raise SystemExit('this is of another release')\n")
    origin.release(NEXT)
    assert copy.cli("update")["version"] == NEXT

    dlgt.model.open_gate("go")
    fetched = copy.cli("fetch", busy, "--until", "result", "--wait", "60s")
    assert fetched["sessions"][0]["results"][0]["final_text"] == "survived"
    assert copy.cli("restart", busy).status == 0
    for harness in ("claude", "codex"):
        assert dlgt.result(dlgt.new("SAY:launched", harness))["final_text"] == "launched"
    assert dlgt.cli("models", "--harness", "codex")["discovery"] == "complete"
    assert len(dlgt.cli("harnesses")["harnesses"]) > 2  # which imports them all
