"""Hearing of the first of many results, and starting a queued prompt."""

import contextlib
import json
import time
from statistics import median

from measure import execute, print_heading, print_ratio, verdict, wait_for_quiet

from dlgt.testing.rig import Rig

SESSIONS = 200
ROUNDS = 30
WAITING_SECONDS = 5
# The built-in agent, since 200 of it are small enough to leave the machine quiet.
LIGHT = {"harness": "api", "model": "anthropic/scripted", "approval": "full"}


def hold(rig, session, gate):
    rig.send(session, f"GATE:{gate}")
    rig.model.wait_for(f"GATE:{gate}")


def first_result(rig, session, others, gate):
    """From the model's answer to the exit of a `wait --any` that was already waiting."""
    hold(rig, session, gate)
    waiter = rig.start("wait", "--any", *others, session)
    wait_for_quiet(rig)
    started = time.perf_counter()
    rig.model.open_gate(gate)
    said, _ = waiter.communicate()
    elapsed = time.perf_counter() - started
    assert [result["session_id"] for result in json.loads(said)["results"]] == [session], said
    return elapsed


def waiting_for_any(rig):
    others = [rig.new(f"HANG {number}", **LIGHT) for number in range(SESSIONS - 1)]
    rig.result(session := rig.new("hello", **LIGHT))
    pairs = [
        (first_result(rig, session, others, f"many{n}"), first_result(rig, session, [], f"one{n}"))
        for n in range(ROUNDS)
    ]
    print_heading("one Session")
    print_ratio(f"wait --any over {SESSIONS}", *zip(*pairs, strict=True), 1.2)

    daemon, waiter = rig.daemon(), rig.start("wait", "--any", *others)
    wait_for_quiet(rig)
    watched = [daemon, type(daemon)(waiter.pid)]
    before = sum(sum(process.cpu_times()[:2]) for process in watched)
    time.sleep(WAITING_SECONDS)
    used = sum(sum(process.cpu_times()[:2]) for process in watched) - before
    waiter.kill()
    waiter.wait()
    print(f"CPU in {WAITING_SECONDS} s of waiting: {used * 1000:.0f} ms  {verdict(used, 0)}")


def gap_ms(rig, session):
    first, second = rig.call("turn.list", session=session, newest=True, limit=2)["turns"]
    return second["started_at_ms"] - first["completed_at_ms"]


def next_start(rig, session, gate, follow_up):
    """From the model's answer to one prompt until it is asked the next."""
    hold(rig, session, gate)
    with follow_up(rig, session, prompt := f"after {gate}") as send_it:
        wait_for_quiet(rig)
        started = time.perf_counter()
        rig.model.open_gate(gate)
        send_it()
        rig.model.wait_for(prompt)
        elapsed = time.perf_counter() - started
    rig.result(session)
    return elapsed, gap_ms(rig, session)


@contextlib.contextmanager
def queued(rig, session, prompt):
    execute(rig, "dlgt", "send", session, "--delivery=queue", f"--request-id={prompt}", prompt)
    yield lambda: None


@contextlib.contextmanager
def sent(rig, session, prompt):
    """The quickest that a caller can be: on a connection that is already open."""

    def send_it():
        connection.call("session.wait", {"sessions": [session]})
        connection.call(
            "session.send", {"session": session, "prompt": prompt, "request_id": prompt}
        )

    with contextlib.closing(rig.connect()) as connection:
        yield send_it


def starting_the_next(rig, harness):
    rig.result(session := rig.new("hello", harness))
    pairs = [
        [next_start(rig, session, f"{harness}-{how.__name__}{n}", how) for how in (queued, sent)]
        for n in range(ROUNDS)
    ]
    ours, theirs = ([pair[side] for pair in pairs] for side in (0, 1))
    print_ratio(f"{harness}, a queued prompt", [t for t, _ in ours], [t for t, _ in theirs], 1)
    gaps = [median(gap for _, gap in side) for side in (ours, theirs)]
    print(f"{'  from result to next execution':34}{gaps[0]:7.1f} ms{gaps[1]:13.1f} ms")
    rig.call("session.stop", session=session)


def main():
    with Rig() as rig:
        waiting_for_any(rig)
    print_heading("sent by RPC")
    with Rig(real=True) as rig:
        for harness in ("claude", "codex"):
            starting_the_next(rig, harness)
