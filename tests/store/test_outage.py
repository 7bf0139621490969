"""While the store cannot be written, nothing new is taken and nothing is lost."""

import contextlib
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dlgt.store.schema import open_current
from dlgt.store.store import Store
from tests.cli.checked_rig import new_command, send_command

_ON_A_SMALL_DISK = """mount -t tmpfs -o size=4m,mode=700 small "$DLGT_HOME" &&
exec dlgt server --foreground"""


@pytest.fixture
def locked(rig):
    @contextlib.contextmanager
    def outage():
        with contextlib.closing(sqlite3.connect(rig.paths.store)) as db:
            db.execute("BEGIN IMMEDIATE")
            yield

    return outage


@pytest.fixture
def full(rig):
    """The daemon's whole home is a file system that only it has mounted."""

    @contextlib.contextmanager
    def outage():
        with pytest.raises(OSError, match="No space left"):
            (home / "ballast").write_bytes(bytes(4 * 2**20))
        yield
        (home / "ballast").unlink()

    Path(rig.paths.home).mkdir()
    argv = ["unshare", "--map-root-user", "--mount", "sh", "-c", _ON_A_SMALL_DISK]
    with subprocess.Popen(argv, env=rig.environment, stdout=subprocess.PIPE) as daemon:
        assert daemon.stdout.readline()
        home = Path(f"/proc/{daemon.pid}/root{rig.paths.home}")
        rig.environment["DLGT_SOCKET"] = f"/proc/{daemon.pid}/root{rig.paths.socket}"
        yield outage
        daemon.terminate()


@pytest.mark.parametrize("cause", ["locked", "full"])
def test_new_work_is_refused_and_running_work_is_stored_afterwards(rig, request, cause):
    outage = request.getfixturevalue(cause)
    idle, working = rig.idle(), rig.busy("GATE:go SAY:first")
    rig.send(working, "SAY:second", delivery="queue", request_id="second")
    commands = [send_command(idle, prompt="SAY:sent"), new_command(prompt="SAY:new")]
    with outage():
        rig.model.open_gate("go")
        rig.model.wait_for("SAY:second")
        with ThreadPoolExecutor() as pool:
            errors = list(pool.map(lambda c: rig.refused("STORE_UNAVAILABLE", *c), commands))
        for error in errors:
            assert cause in error["message"] and "nothing was accepted" in error["hint"], error
        assert len(rig.model.prompts()) == 3
        # Nobody is told of a result that a crash could still take back.
        shown = rig.show(working)
        assert (shown["session"]["state"], shown["result"]) == ("busy", None)
    rig.call("session.wait", request_ids=["second"])
    assert [t["final_text"] for t in rig.ok("turns", working)["turns"]] == ["first", "second"]
    assert [session["id"] for session in rig.ok("list")["sessions"]] == [idle, working]
    for command in commands:
        assert "replayed" not in (receipt := rig.ok(*command))
        assert rig.result(receipt["session"]["id"])["status"] == "completed"
    assert rig.model.prompts()[3:] == ["SAY:sent", "SAY:new"]


async def test_a_write_that_fails_leaves_no_trace_and_spares_those_beside_it(tmp_path, nursery):
    def adding(scope, *, fails=False):
        def work(db):
            db.execute("INSERT INTO positions VALUES (?, 0)", (scope,))
            assert not fails

        return work

    store = Store(path := str(tmp_path / "store"), open_current(path, lambda db: False))
    for scope in range(5):
        store.write(adding(scope, fails=scope % 2))
    nursery.start_soon(store.run)
    await store.flush()
    assert store.db.execute("SELECT scope FROM positions").fetchall() == [(0,), (2,), (4,)]
    store.close()
