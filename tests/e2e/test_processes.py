import subprocess

import psutil
import pytest


@pytest.fixture
def bystander(real):
    """It has the same user, home and command as a tool's process."""
    process = subprocess.Popen(["sleep", "600"], env=real.environment, start_new_session=True)
    yield process
    process.kill()
    process.wait()


def living(processes, seconds):
    alive = psutil.wait_procs(processes, timeout=seconds)[1]
    return [p for p in alive if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("ending", ["stop", "stop --force", "SIGKILL"])
def test_no_process_outlives_its_session(real, harness, tool, bystander, ending):
    daemon = real.daemon()
    resident = {*real.processes()} if ending != "SIGKILL" else {psutil.Process(bystander.pid)}
    # With no marker, no session and no parent, only a subreaper still has it.
    escape = f"(env -i setsid {tool.command} </dev/null >/dev/null 2>&1 &) ; sleep 600"
    session = real.new(f"BASH:{escape}", harness, approval="full")
    tool.wait_until_running()
    started = list({*real.processes(), *daemon.children(recursive=True)} - resident)
    if ending == "SIGKILL":
        daemon.kill()
    else:
        assert real.cli(*ending.split(), session)["ok"]
        assert real.cli("show", session)["result"]["status"] == "interrupted"
    assert living(started, 2 if ending == "SIGKILL" else 0) == []
    assert tool.ends_within(0)
    assert bystander.poll() is None


def test_when_the_harness_dies_the_waiter_gets_a_failed_result(real, harness, tool):
    daemon = real.daemon()
    resident = set(real.processes())
    session = real.new(f"BASH:{tool.command}", harness, approval="full")
    tool.wait_until_running()
    waiter = real.start("fetch", session, "--until", "result", "--wait", "1m")
    programs = [child for keeper in daemon.children() for child in keeper.children()]
    next(p for p in programs if harness in p.exe() and "resume" not in p.cmdline()).kill()
    assert b'"code":"HARNESS_EXITED"' in waiter.communicate()[0]
    assert real.cli("show", session)["session"]["state"] == "failed"
    assert set(real.processes()) == resident
