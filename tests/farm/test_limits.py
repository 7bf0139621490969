"""`max_awake` and the descriptor limit, on a real daemon."""

import resource
from concurrent.futures import ThreadPoolExecutor

from dlgt.protocol.errors import DlgtError
from tests.farm.watching import answered, sleepers, until_asleep


def start_daemon(rig, soft, hard):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    with rig.start("server", "start", preexec_fn=limit) as starting:
        assert starting.wait(60) == 0


def test_the_longest_idle_session_makes_room(dlgt):
    (config := dlgt.root / "config.toml").write_text("max_awake = 2\n")
    older, idlest = answered(dlgt), answered(dlgt)
    dlgt.ask(older, "hello")
    run = ("run", "--harness", "claude", "--keep", "--", "hello")
    assert dlgt.cli(*run, env={"DLGT_CONFIG": str(config)}).status == 0
    until_asleep(dlgt, idlest)
    assert sleepers(dlgt) == {idlest}
    dlgt.ask(idlest, "a wake keeps to the newest setting")
    until_asleep(dlgt, older)
    assert sleepers(dlgt) == {older}


def test_the_limit_is_raised_for_the_daemon_and_not_for_its_children(dlgt):
    start_daemon(dlgt, 256, 1024)
    session = dlgt.new("BASH:ulimit -Sn")
    assert dlgt.result(session)["final_text"] == "Tool said: 256"
    assert dlgt.daemon().rlimit(resource.RLIMIT_NOFILE) == (1024, 1024)


def test_a_burst_is_refused_clearly_at_a_real_limit(dlgt):
    def launch(_):
        try:
            return answered(dlgt)
        except DlgtError as error:
            return error

    start_daemon(dlgt, 90, 90)
    with ThreadPoolExecutor(12) as pool:
        outcomes = list(pool.map(launch, range(12)))
    started = [outcome for outcome in outcomes if isinstance(outcome, str)]
    assert 0 < len(started) < 12
    for error in set(outcomes) - set(started):
        assert error.code == "LAUNCH_FAILED"
        assert "limit of 90 open files" in error.message and "ulimit" in error.message
    for session in started:
        dlgt.call("session.sleep", session=session)
    answered(dlgt)
