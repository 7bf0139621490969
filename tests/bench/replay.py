"""Sessions that all show a real TUI streaming an answer, at its real rate. SIZE is how many."""

import base64
import contextlib
import heapq
import json
import multiprocessing
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count as counting
from statistics import median, quantiles

from measure import (
    cpu_seconds,
    execute,
    print_figure,
    print_figure_heading,
    seconds,
    terminals_of,
    wait_for_quiet,
)

from dlgt.testing.rig import Rig

RECORDED_SECONDS = 10
# About 60 tokens a second, which is a real model's pace.
PROMPT = f"LINES:150 SLOW:{RECORDED_SECONDS}"
SHOWS = 300
# In a replay, these would tell dlgt that the stand-in's own execution has ended.
STATUS_REPORT = re.compile(rb"\x1b\]7501;.*?(?:\x07|\x1b\\)")


def record(harness):
    """Each piece that the real TUI writes during the answer, with its time."""
    with Rig(real=True) as rig, contextlib.closing(rig.connect()) as connection:
        rig.result(session := rig.new("SAY:ready", harness))
        rig.wait_for_screen(session, "ready")
        wait_for_quiet(rig)
        rig.send(session, PROMPT)
        connection.call("session.attach", {"session": session})
        connection.receive_line()  # the repaint
        pieces, started = [], time.monotonic()
        while time.monotonic() - started < RECORDED_SECONDS - 1:
            data = base64.b64decode(json.loads(connection.receive_line())["data"])
            pieces.append((time.monotonic() - started, STATUS_REPORT.sub(b"", data)))
    print_figure(f"{harness}, as recorded: writes a second", len(pieces) / pieces[-1][0])
    print_figure("  kB a second", sum(len(data) for _, data in pieces) / pieces[-1][0] / 1000)
    return pieces


def play(terminals, recordings):
    """One process writes to every PTY, so that 100 writers do not take the daemon's cores."""

    def schedule(number, path):
        pieces, fd = recordings[number % len(recordings)], os.open(path, os.O_WRONLY | os.O_NOCTTY)
        length = pieces[-1][0]
        for start in counting(began - length * number / len(terminals), length):
            yield from ((start + at, fd, data) for at, data in pieces if start + at >= began)

    began = time.monotonic()
    for due, fd, data in heapq.merge(*(schedule(*each) for each in enumerate(terminals))):
        if (early := due - time.monotonic()) > 0:
            time.sleep(early)
        os.write(fd, data)


def bytes_taken(rig, sessions):
    ends = (rig.call("transcript.read_raw", session=s, after=2**62) for s in sessions)
    return sum(end["next_after"] for end in ends)


def main(count=100):
    def shows():
        return [seconds(execute, rig, "dlgt", "show", sessions[0]) for _ in range(SHOWS)]

    print_figure_heading()
    recordings = [record("claude"), record("codex")]
    rates = [sum(len(data) for _, data in pieces) / pieces[-1][0] for pieces in recordings]
    with Rig() as rig:
        with ThreadPoolExecutor(3) as pool:
            sessions = list(pool.map(lambda _: rig.new("HANG"), range(count)))
        daemon, terminals = rig.daemon(), terminals_of(rig)
        assert len(terminals) == count
        wait_for_quiet(rig)
        idle = median(shows())
        player = multiprocessing.get_context("spawn").Process(
            target=play, args=(sorted(terminals), recordings), daemon=True
        )
        taken = bytes_taken(rig, sessions[:1])
        player.start()
        while bytes_taken(rig, sessions[:1]) == taken:
            rig.call("session.fetch", session=sessions[0], wait_ms=100, until="result")

        taken, started, used = bytes_taken(rig, sessions), time.monotonic(), cpu_seconds(daemon)
        time.sleep(RECORDED_SECONDS)
        cores = (cpu_seconds(daemon) - used) / (time.monotonic() - started)
        loaded = shows()
        rate = (bytes_taken(rig, sessions) - taken) / (time.monotonic() - started)
        player.kill()
        assert {session["state"] for session in rig.call("session.list")["sessions"]} == {"busy"}
    due = sum(rates[number % len(rates)] for number in range(count))
    print_figure("output that the daemon fell behind by, %", max(1 - rate / due, 0) * 100, 5)
    print_figure(f"the daemon with {count} replaying, cores", cores, 0.5)
    print_figure("show, idle median, ms", idle * 1000)
    worst = quantiles(loaded, n=100)[-1]
    print_figure("show, 99th percentile over idle median", worst / idle, 3)
