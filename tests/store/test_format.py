"""Opening a store: of this format, of another, or damaged."""

import gc
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dlgt.protocol.errors import DlgtError
from dlgt.store import turns
from dlgt.store.schema import MIGRATIONS, Migration, open_current
from tests.cli.checked_rig import new_command, send_command

HERE = Path(__file__).parent
OURS = len(MIGRATIONS)
ADDS = Migration("CREATE TABLE added (x);\nINSERT INTO added VALUES (1)", is_compatible=True)
BREAKS = Migration("ALTER TABLE notes RENAME TO remarks", is_compatible=False)
FAILS = Migration("DROP TABLE notes;\nDROP TABLE nothing_such", is_compatible=True)


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return [db.execute("PRAGMA user_version").fetchone()[0], *db.iterdump()]


def migrate(path, *more, is_in_use=False):
    open_current(str(path), lambda db: is_in_use, [*MIGRATIONS, *more]).close()


def store_check(rig):
    return next(c for c in rig.cli("doctor", "--json")["checks"] if c["id"] == "store")


@pytest.fixture
def path(rig):
    """A store of the first format, with a few Sessions. Its daemon was killed."""
    rig.paths.create()
    (path := Path(rig.paths.store)).touch(0o600)
    execute(path, (HERE / "format-1.sql").read_text("utf-8"))
    return path


def test_a_store_of_the_first_format_gives_the_replies_that_it_gave_then(rig, path):
    """Neither file is ever made again: they stand for what users have on their disks."""
    for method, params, reply in json.loads((HERE / "format-1.json").read_text("utf-8")):
        assert rig.call(method, **params) == reply, method
    stored = rig.ok("turns", "@killed")["turns"]
    assert [(t["request_id"], t["status"]) for t in stored] == [
        ("running", "interrupted"),
        ("queued", "interrupted"),
    ]
    retry = {"session": "@killed", "prompt": "next", "request_id": "queued", "delivery": "queue"}
    replay = rig.call("session.send", **retry)
    assert (replay["replayed"], replay["execution_seq"]) == (True, 2)
    rig.refused("SESSION_NOT_RUNNING", *send_command("@ended"))


def test_it_is_created_on_first_use_for_its_owner_alone_and_doctor_checks_it(rig):
    with rig.start(*new_command(), umask=0) as call:
        assert call.wait() == 0
    files = sorted(Path(rig.paths.home).glob("state.sqlite*"))
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
    check = store_check(rig)
    assert check["status"] == "ok" and f"format {OURS}, 1 Session" in check["evidence"]
    files[0].chmod(0o644)
    assert store_check(rig)["hint"].startswith("chmod 600")


SPOILERS = {
    "not a database": lambda path: path.write_text("my notes\n" * 500),
    "malformed": lambda path: path.write_bytes(path.read_bytes()[:20_000]),
    "another program's": lambda path: execute(path, "PRAGMA application_id = 0"),
    "a newer dlgt's": lambda path: migrate(path, BREAKS),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_a_store_that_cannot_be_used_is_refused_and_left_as_it_is(rig, path, cause):
    SPOILERS[cause](path)
    before = path.read_bytes()
    error = rig.refused("STORE_UNAVAILABLE", *new_command())
    assert cause in error["message"] and str(path) in error["message"]
    check = store_check(rig)
    assert (check["status"], check["hint"]) == ("fail", error["hint"])
    assert (path.read_bytes(), rig.model.prompts()) == (before, [])


def test_damage_deep_inside_is_reported_by_the_call_that_meets_it_and_by_doctor(rig, path):
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'answers'").fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert store_check(rig)["status"] == "fail"
    assert "malformed" in rig.refused("STORE_UNAVAILABLE", "show", "@ended")["message"]
    assert "doctor" in rig.refused("STORE_UNAVAILABLE", *new_command())["hint"]
    assert rig.model.prompts() == []


def test_a_compatible_migration_waits_for_nobody_and_the_older_version_goes_on(rig, path):
    rig.ok("list")
    migrate(path, ADDS, is_in_use=True)
    assert rig.result(rig.new("SAY:on", "codex"))["final_text"] == "on"
    migrate(path)
    assert contents(path)[0] == OURS + 1
    assert 'INSERT INTO "added" VALUES(1);' in contents(path)


def test_migrations_run_together_or_not_at_all(path):
    migrate(path)
    before = contents(path)
    for more, cause in ((BREAKS, "an older daemon still needs"), (FAILS, "nothing_such")):
        with pytest.raises(DlgtError, match=cause):
            migrate(path, ADDS, more, is_in_use=True)
        assert contents(path) == before
    migrate(path, ADDS, BREAKS)
    assert contents(path)[0] == OURS + 2


def test_reading_results_leaves_nothing_in_memory(path):
    def objects_after(reads):
        for _ in range(reads):
            assert [kept.whole() for kept in turns.results(db, "WHERE result_seq NOT NULL")]
        gc.collect()
        return len(gc.get_objects())

    with closing(sqlite3.connect(path)) as db:
        assert objects_after(1) + 500 > objects_after(1000)
