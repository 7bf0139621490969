import json
import logging
from pathlib import Path

import pytest

from dlgt.daemon import log
from tests.cli.checked_rig import unique


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_log_has_ids_and_no_text_and_no_file_has_the_launch_environment(rig):
    words, answer, secret = unique(), unique(), unique()
    (config := rig.home / ".config" / "dlgt" / "config.toml").parent.mkdir(parents=True)
    config.write_text(f'[profiles.p]\nharness = "codex"\nenv = {{ KEY = "profile-{secret}" }}\n')
    run = ("run", "--profile", "p", "--keep", "--request-id", "r", "--env", f"GIVEN={secret}")
    ran = rig.ok(*run, "--", f"{words} SAY:{answer}", env={"INHERITED": secret})
    session = ran["session"]["id"]
    rig.call("session.sleep", session=session)
    rig.kill_daemon()
    rig.ok("list")

    files = [path for path in Path(rig.paths.home).rglob("*") if path.is_file()]
    holding = lambda text: {f.name for f in files if text.encode() in f.read_bytes()}  # noqa: E731
    assert holding(secret) == set()
    assert set() < holding(words) | holding(answer) <= {"state.sqlite", "state.sqlite-wal"}
    logged = {line["event"]: line for line in lines_of(rig.paths.log)}
    accepted, ended = logged["request.accepted"], logged["session.idle"]
    assert (accepted["request_id"], accepted["session_id"]) == ("r", session)
    assert (ended["session_id"], ended["status"]) == (session, "completed")
    assert logged["daemon.recovered"]["sessions"] == 1


@pytest.fixture
def logger(tmp_path, monkeypatch):
    logger = logging.getLogger("dlgt")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", False)
    monkeypatch.setattr(log, "MAX_BYTES", 1000)
    log.start_log(str(tmp_path / "log"))
    yield logger
    logger.handlers[0].close()


def test_it_is_rotated_between_lines(logger, tmp_path):
    for number in range(200):
        logger.info("counted", extra={"number": number})
    files = sorted(tmp_path.iterdir(), reverse=True)
    assert [file.name for file in files] == ["log.3", "log.2", "log.1", "log"]
    assert max(file.stat().st_size for file in files) <= 1000
    numbers = [line["number"] for file in files for line in lines_of(file)]
    assert numbers == list(range(numbers[0], 200))


def test_an_exception_is_logged_by_type_and_place_without_its_message(logger, tmp_path):
    try:
        raise KeyError("a prompt")
    except KeyError:
        logger.exception("call.fault")
    (line,) = lines_of(tmp_path / "log")
    assert (line["exception"], line["at"][0].partition(":")[0]) == ("KeyError", __file__)
    assert "a prompt" not in str(line)
