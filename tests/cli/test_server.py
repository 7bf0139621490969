"""The daemon: starting on demand, stopping, its files, and its reaper."""

import contextlib
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import dlgt
from tests.cli.checked_rig import argv_of, assert_gone, new_command, send_command, unique


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def reapers(daemon):
    return [child for child in daemon.children() if argv_of(child)[-2:] == ["-m", "reaper"]]


def test_start_describes_the_daemon_and_stop_returns_once_all_is_gone(rig):
    described = rig.ok("server", "start")
    assert described["socket"] == f"{rig.home}/.dlgt/run/{dlgt.__version__}/dlgt.sock"
    assert rig.ok("server", "start") == described
    rig.busy()
    family = psutil.Process(described["pid"]).children(recursive=True)
    assert rig.ok("server", "stop") == {"stopped": True, **described}
    assert [process for process in family if process.is_running()] == []
    assert not os.path.exists(described["socket"])
    assert rig.ok("server", "stop") == {"stopped": False}


def test_foreground_serves_in_this_process_until_a_signal(rig):
    with rig.start("server", "--foreground") as server:
        try:
            assert json.loads(server.stdout.readline())["pid"] == server.pid == rig.daemon().pid
            assert "already" in rig.refused("INVALID_ARGUMENT", "server", "--foreground")["message"]
            rig.busy()
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.wait(), server.stderr.read()) == (0, b"")
    assert rig.processes() == []


def test_no_spawn_fails_rather_than_start_a_daemon(rig):
    for command in (["list", "--no-spawn"], new_command("--no-spawn")):
        assert "no daemon" in rig.refused("RPC_UNAVAILABLE", *command)["message"]
    assert not os.path.exists(rig.paths.home)
    rig.ok("server", "start")
    assert rig.ok("list", "--no-spawn") == {"sessions": []}


def test_fifty_first_calls_at_once_make_one_daemon(rig):
    calls = [rig.start("server", "start") for _ in range(50)]
    (pid,) = {json.loads(call.communicate()[0])["pid"] for call in calls}
    assert [p.pid for p in rig.processes() if "dlgt.daemon" in argv_of(p)] == [pid]


def test_the_daemon_keeps_nothing_of_its_first_caller(rig):
    (first := rig.root / "first").mkdir()
    script = 'x=$(dlgt list 2>&1 7>&1); echo "$x"'
    env = rig.environment | {"FIRST_CALLER": "yes"}
    said = subprocess.check_output(["sh", "-c", script], env=env, cwd=first, timeout=60)
    assert json.loads(said) == {"ok": True, "sessions": []}
    first.rmdir()
    assert "FIRST_CALLER" not in rig.daemon().environ()
    assert rig.result(rig.new("BASH:echo [$FIRST_CALLER]"))["final_text"] == "Tool said: []"


def test_a_killed_daemon_leaves_no_process_and_its_socket_and_lock_stop_nobody(rig):
    session, daemon = rig.busy(), rig.daemon()
    family = daemon.children(recursive=True)
    daemon.kill()
    assert_gone([daemon, *family])
    assert os.path.exists(rig.paths.socket)
    rig.refused("SESSION_NOT_RUNNING", *send_command(session))
    assert rig.daemon().pid != daemon.pid
    assert os.listdir(rig.paths.launches) == []


def test_a_waiter_is_told_when_the_daemon_dies(rig):
    session, daemon = rig.busy(), rig.daemon()
    with contextlib.closing(rig.connect()) as waiter, rig.refusing("RPC_UNAVAILABLE"):
        params = {"session": session, "until": "result", "wait_ms": 600_000}
        waiter.send({"id": 1, "method": "session.fetch", "params": params})
        daemon.kill()
        waiter.receive_line()


def test_a_daemon_whose_home_was_deleted_leaves_its_successors_socket_alone(rig):
    first = rig.daemon()
    shutil.rmtree(rig.paths.home)
    second = rig.daemon()
    first.terminate()
    assert_gone([first])
    assert rig.ok("server", "start", "--no-spawn")["pid"] == second.pid


def test_a_reaper_that_dies_is_replaced_and_told_of_every_session(rig):
    rig.busy()
    daemon = rig.daemon()
    (first,) = reapers(daemon)
    first.kill()
    # Nothing announces a reaper. It has been told everything once the daemon holds no read end.
    while not (later := set(reapers(daemon)) - {first}) or holds_the_input_of(daemon, *later):
        time.sleep(0.01)
    rig.call("server.read")
    family = daemon.children(recursive=True)
    daemon.kill()
    assert_gone(family)


def holds_the_input_of(holder, reader):
    pipe = os.stat(f"/proc/{reader.pid}/fd/0")
    ends = [fd for fd in Path(f"/proc/{holder.pid}/fd").iterdir() if is_same(fd, pipe)]
    return len(ends) != 1


def is_same(path, status):
    try:
        return os.path.samestat(path.stat(), status)
    except FileNotFoundError:
        return False


def test_home_is_0700_and_the_socket_0600_whatever_was_there(rig):
    Path(rig.paths.home).mkdir(mode=0o755)
    with rig.start("list", umask=0) as call:
        assert call.wait() == 0
    assert (mode_of(rig.paths.home), mode_of(rig.paths.socket)) == (0o700, 0o600)


def test_a_shared_directory_is_not_taken_as_home(rig):
    (shared := rig.root / "everyones").mkdir()
    shared.chmod(0o1777)
    error = rig.refused("RPC_UNAVAILABLE", "list", env={"DLGT_HOME": str(shared)})
    assert "shared directory" in error["message"]
    assert mode_of(shared) == 0o1777


def test_home_may_be_long_and_have_spaces_and_accents(rig, harness):
    rig.environment["DLGT_HOME"] = str(rig.root / ("très long " * 15) / "it's here")
    assert rig.ok("run", "--harness", harness, "--", "SAY:fine")["result"]["final_text"] == "fine"


def test_dlgt_socket_chooses_the_socket(rig):
    rig.environment["DLGT_SOCKET"] = str(rig.root / "elsewhere" / "s")
    assert rig.ok("server", "start")["socket"] == rig.environment["DLGT_SOCKET"]


@pytest.mark.parametrize("variable", ["DLGT_HOME", "DLGT_SOCKET"])
def test_a_file_in_the_way_is_reported_and_left_alone(rig, variable):
    (file := rig.root / "precious").write_text("keep")
    error = rig.refused("RPC_UNAVAILABLE", "list", env={variable: str(file)})
    assert "precious" in error["message"]
    assert file.read_text() == "keep"


def test_a_caller_who_is_denied_the_socket_is_told_so_and_starts_no_second_daemon(rig):
    # As a sandbox does it, and whatever the user's privileges.
    (rig.root / "sitecustomize.py").write_text(
        "import sys\n"
        "def deny(event, _):\n"
        "    if event == 'socket.connect':\n"
        "        raise PermissionError(1, 'Operation not permitted')\n"
        "sys.addaudithook(deny)\n"
    )
    daemon = rig.daemon()
    error = rig.refused("RPC_UNAVAILABLE", "list", env={"PYTHONPATH": str(rig.root)})
    assert "not allowed" in error["message"]
    assert "sandbox" in error["hint"]
    assert rig.daemon() == daemon


def test_a_hung_daemon_of_another_version_holds_up_only_what_might_run_twice(rig):
    live, stopped = rig.idle(), rig.idle()
    rig.ok("stop", stopped)
    (path := Path(rig.paths.socket_of("0.0.1"))).parent.mkdir()
    with socket.socket(socket.AF_UNIX) as hung:
        hung.bind(str(path))
        hung.listen()
        commands = [
            send_command(live),
            send_command(stopped, "--resume"),
            ["list", "--all-versions"],
        ]
        calls = [rig.start(*command) for command in commands]
        sent, resumed, listed = (json.loads(call.communicate()[0]) for call in calls)
    assert sent["execution_seq"] == 2
    assert (resumed["error"]["code"], resumed["error"]["sockets"]) == (
        "RPC_UNAVAILABLE",
        [str(path)],
    )
    assert [session["id"] for session in listed["sessions"]] == [live]
    assert [runtime["runtime_version"] for runtime in listed["unreachable"]] == ["0.0.1"]


def test_no_launch_environment_value_reaches_argv_a_file_a_log_or_a_reply(rig, harness):
    rig.environment["SERVICE_TOKEN"] = secret = f"secret-{unique()}"
    session = rig.ok(*new_command(prompt="BASH:echo ${#SERVICE_TOKEN}", harness=harness))
    session = session["session"]["id"]
    assert rig.result(session)["final_text"] == f"Tool said: {len(secret)}"
    blurting = {f"DLGT_{harness.upper()}_BIN": rig.program("echo bad key $SERVICE_TOKEN")}
    seen = [
        *(rig.ok(command, session) for command in ("show", "fetch", "events", "restart")),
        rig.refused("LAUNCH_FAILED", *new_command(harness=harness), env=blurting),
        rig.refused("INVALID_ARGUMENT", *new_command("--env", secret)),
        rig.daemon().environ(),
        *(argv_of(process) for process in rig.processes()),
        *(path.read_bytes() for path in rig.root.rglob("*") if path.is_file()),
    ]
    for environment in (
        {"A": f"{secret}\0"},
        {"A": [secret]},
        secret,
        [secret],
        {f"A={secret}": "b"},
    ):
        with rig.refusing("INVALID_ARGUMENT") as error:
            rig.call("session.restart", session=session, environment=environment)
        seen.append(error)
    assert [each for each in seen if secret in repr(each)] == []
