"""`doctor`."""

import os
import socket
import subprocess
from pathlib import Path

from dlgt import __version__

DAEMON = f"daemon {__version__}"


def examine(dlgt, *options, **env):
    report = dlgt.cli("doctor", "--json", *options, env=env)
    assert (report.status, report["ok"]) == (0, True)
    for check in report["checks"]:
        assert check["evidence"]
        assert "hint" in check or check["status"] in ("ok", "skip")
    return report["status"], {check["id"]: check for check in report["checks"]}


def follow_hint(dlgt, check):
    subprocess.run(check["hint"], shell=True, env=dlgt.environment, check=True)


def socket_of_version(dlgt, version):
    path = Path(dlgt.paths.socket_of(version))
    path.parent.mkdir(parents=True)
    bound = socket.socket(socket.AF_UNIX)
    bound.bind(str(path))
    return path, bound


def test_by_default_it_starts_no_daemon_and_creates_nothing(dlgt):
    before = set(dlgt.root.rglob("*"))
    status, checks = examine(dlgt)
    assert status == "ok"
    assert {name: check["status"] for name, check in checks.items()} == {
        **dict.fromkeys(("dlgt", "codex", "claude"), "ok"),
        **dict.fromkeys(
            ("config", "store", DAEMON, "codex skill", "claude skill", "grok skill"), "skip"
        ),
    }
    assert checks["dlgt"]["evidence"].startswith(f"{__version__} at /")
    assert set(dlgt.root.rglob("*")) == before


def test_the_default_output_is_for_people_and_has_the_same_checks(dlgt):
    lines = dlgt.cli("doctor").stdout.decode().splitlines()
    for check in examine(dlgt)[1].values():
        row = " ".join((check["status"], check["id"], check["evidence"]))
        assert row in [" ".join(line.split()) for line in lines]


def test_a_failed_check_sets_the_status_but_the_command_succeeds(dlgt):
    (config := dlgt.work / "config.toml").write_text('[profiles.a]\nmodle = "x"')
    status, checks = examine(dlgt, DLGT_CONFIG=str(config))
    assert status == checks["config"]["status"] == "fail"
    assert "did you mean model?" in checks["config"]["evidence"]


def test_a_missing_cli_is_a_warning_and_a_broken_one_a_failure(dlgt):
    assert examine(dlgt, DLGT_CODEX_BIN="/missing")[0] == "warn"
    status, checks = examine(dlgt, DLGT_CLAUDE_BIN="/bin/false")
    assert status == checks["claude"]["status"] == "fail"


def test_a_socket_with_loose_permissions_fails_until_the_hint_is_followed(dlgt):
    pid = dlgt.cli("server", "start")["pid"]
    os.chmod(dlgt.paths.socket, 0o666)
    check = examine(dlgt)[1][DAEMON]
    assert (check["status"], check["evidence"]) == ("fail", f"{dlgt.paths.socket} has mode 666")
    follow_hint(dlgt, check)
    assert examine(dlgt)[1][DAEMON]["evidence"] == f"pid {pid} on {dlgt.paths.socket}, mode 600"


def test_a_stale_socket_of_another_version_is_reported_and_not_deleted(dlgt):
    path, bound = socket_of_version(dlgt, "0.0.1")
    bound.close()
    status, checks = examine(dlgt)
    assert status == checks["daemon 0.0.1"]["status"] == "warn"
    assert path.exists()
    follow_hint(dlgt, checks["daemon 0.0.1"])
    assert examine(dlgt)[0] == "ok"


def test_a_daemon_that_never_answers_does_not_stop_the_report(dlgt):
    _, bound = socket_of_version(dlgt, "0.0.1")
    with bound:
        bound.listen()
        status, checks = examine(dlgt)
    assert status == checks["daemon 0.0.1"]["status"] == "fail"
    assert checks["claude"]["status"] == "ok"


def test_skills_are_compared_byte_for_byte_and_never_overwritten(dlgt):
    follow_hint(dlgt, examine(dlgt)[1]["claude skill"])
    assert examine(dlgt)[1]["claude skill"]["status"] == "ok"
    installed = dlgt.home / ".claude" / "skills" / "dlgt" / "SKILL.md"
    installed.write_bytes(edited := installed.read_bytes() + b"\n")
    (dlgt.home / ".codex" / "skills" / "dlgt" / "SKILL.md").mkdir(parents=True)
    checks = examine(dlgt)[1]
    assert (checks["claude skill"]["status"], checks["codex skill"]["status"]) == ("warn", "fail")
    assert installed.read_bytes() == edited


def test_probe_reports_an_app_server_that_does_not_start(dlgt):
    status, checks = examine(dlgt, "--probe", DLGT_CODEX_BIN="/bin/true")
    assert status == checks["codex app-server"]["status"] == "fail"
    assert checks["release"]["status"] == "skip"
