"""The daemon's share of an awake Session. SIZE is the new ones; a tenth as many are filled."""

import base64
import os

from measure import print_figure, print_figure_heading, terminals_of, wait_for_quiet

from dlgt.core.rows import MAX_ROWS
from dlgt.terminal.raw import MAX_BYTES
from dlgt.testing.rig import Rig


def mebibytes(rig):
    """RSS, since every stand-in would take a part of the interpreter's pages out of PSS."""
    wait_for_quiet(rig)
    return rig.daemon().memory_info().rss / 2**20


def start(rig, harness, count):
    sessions = [rig.new("hello", harness, max_awake=10**6) for _ in range(count)]
    assert all(rig.result(session)["status"] == "completed" for session in sessions)
    return sessions


def fill(path):
    """Round the ring twice, with wide rows of random text, which are the dearest to keep."""
    with open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "wb") as terminal:
        for _ in range(2 * MAX_BYTES // 110):
            terminal.write("│ ".encode() + base64.b64encode(os.urandom(78)) + b"\r\n")


def main(count=40):
    print_figure_heading()
    for harness in ("claude", "codex"):
        with Rig() as rig:
            start(rig, harness, 2)  # what is loaded once is no Session's share
            before = mebibytes(rig)
            start(rig, harness, count)
            print_figure(f"a new {harness} Session, MiB", (mebibytes(rig) - before) / count, 0.5)
    with Rig() as rig:
        start(rig, "claude", 2)
        before, others = mebibytes(rig), terminals_of(rig)
        sessions = start(rig, "claude", max(count // 10, 1))
        for path in terminals_of(rig) - others:
            fill(path)
        share = (mebibytes(rig) - before) / len(sessions)
        print_figure("with full scrollback and raw ring, MiB", share, 12)
        rows = rig.call("scrollback.read", session=sessions[0], lines=MAX_ROWS)["lines"]
        raw = rig.call("transcript.read_raw", session=sessions[0], limit_bytes=MAX_BYTES)
        assert (len(rows), raw["byte_len"]) == (MAX_ROWS, MAX_BYTES)
