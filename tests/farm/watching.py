"""Sleep has no event, so tests learn of it as `dlgt top` does."""

import contextlib
import json

from tests.cli.checked_rig import argv_of


def until_rows(rig, holds):
    """Wait until `holds` is true of the overview's rows, which it gets by Session id."""
    rows = {}
    with contextlib.closing(rig.connect()) as connection:
        connection.socket.settimeout(60)
        connection.call("server.overview", {})
        while True:
            rows |= {row["key"]: row for row in json.loads(connection.receive_line())["rows"]}
            if holds(by_id := {row["session"]["id"]: row for row in rows.values()}):
                return by_id


def until_asleep(rig, *sessions):
    def is_asleep(row):
        return row["session"].get("asleep") and not row["keepers"]

    until_rows(rig, lambda rows: all(is_asleep(rows[session]) for session in sessions))


def sleepers(rig):
    return {s["id"] for s in rig.call("session.list")["sessions"] if s.get("asleep")}


def worker_processes(rig):
    """The daemon's descendants, less the reaper."""
    return [p for p in rig.daemon().children(recursive=True) if argv_of(p)[-1:] != ["reaper"]]


@contextlib.contextmanager
def attached(rig, session):
    with contextlib.closing(rig.connect()) as connection:
        connection.socket.settimeout(60)
        connection.call("session.attach", {"session": session})
        yield connection
        connection.socket.shutdown(1)
        while "end" not in json.loads(connection.receive_line()):
            pass


def answered(rig, prompt="hello", harness="claude", **params):
    session = rig.new(prompt, harness, **params)
    assert rig.result(session)["status"] == "completed"
    return session
