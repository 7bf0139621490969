"""What durability costs, and what a large store costs."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

from attrs import evolve
from latency import submit_and_fetch
from measure import execute, print_heading, print_ratio, seconds, verdict, wait_for_quiet

from dlgt.core.journal import Retention
from dlgt.core.lifecycle import Announce, Execution
from dlgt.protocol.replies import Origin, Result, Status, TextSource, Usage
from dlgt.store import receipts, sessions, steps, turns
from dlgt.store.codec import new_key, now_ms
from dlgt.store.schema import connect
from dlgt.testing.rig import Rig

YEAR_MS, WINDOW_MS = 365 * 24 * 3600 * 1000, 12 * 3600 * 1000
COMMANDS = [
    "list",
    "list --all --limit 2",
    "show @long",
    "turns @long --newest --limit 10",
]


def durability(harness, rounds):
    """Beside the same daemon with its home in memory, where a commit waits for no disk."""
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as disk,
        tempfile.TemporaryDirectory(dir="/dev/shm") as memory,
        Rig(real=True) as durable,
        Rig(real=True) as volatile,
    ):
        samples = {durable: [], volatile: []}
        for rig, home in ((durable, disk), (volatile, memory)):
            rig.environment["DLGT_HOME"] = home
            rig.result(rig.new("hello", harness, alias="@bench"))
        for number in range(rounds):
            for rig in (durable, volatile) if number % 2 else (volatile, durable):
                wait_for_quiet(rig)
                send = ("send", "@bench", f"--request-id={number}")
                samples[rig].append(seconds(submit_and_fetch, rig, *send))
                wait_for_quiet(rig)
    print_ratio(f"{harness}, send + fetch", *samples.values(), 1.15)


def record_execution(db, key, snapshot, seq, at_ms):
    """As a daemon records one."""
    turn = new_key()
    ticket = receipts.Ticket(request_id=os.urandom(12).hex(), identity=b"", daemon="d", number=0)
    given = receipts.Given(snapshot=snapshot)
    accepted = receipts.Acceptance(identity=b"", session=key, turn=turn, steered=False, given=given)
    if at_ms > now_ms() - 10 * WINDOW_MS:  # older ones have been cleared away
        receipts.add(db, ticket, accepted, WINDOW_MS)
    turns.add(db, turn, key, "Review the change. " * 10, ticket.request_id)
    result = Result(
        execution_seq=seq,
        status=Status.COMPLETED,
        origin=Origin.DLGT,
        final_text="It looks right. " * 60,
        final_text_source=TextSource.HOOK,
        error=None,
        started_at_ms=at_ms - 5000,
        completed_at_ms=at_ms,
        usage=Usage(12_000, 9000, 700, 0.03),
    )
    busy, idle = Announce("session.busy", seq), Announce("session.idle", seq, result.status)
    step = steps.Step(
        session=key, daemon="d", snapshot=snapshot, execution_seq=seq, announcement=busy, turn=turn
    )
    steps.record(db, evolve(step, began=Execution(seq, Origin.DLGT, at_ms)), Retention())
    steps.record(db, evolve(step, announcement=idle, result=result), Retention())


def fill(rig, lengths):
    """A year of Sessions with so many executions each. The last is `@long`."""
    execute(rig, "dlgt", "run", "--harness", "codex", "--", "hello")
    execute(rig, "dlgt", "server", "stop")
    gap_ms = YEAR_MS // sum(lengths)
    at_ms = now_ms() - gap_ms * sum(lengths)
    with closing(connect(rig.paths.store)) as db, db:
        db.execute("BEGIN")
        (first,) = sessions.newest_first(db)
        spec = sessions.spec_of(db, first.key)
        for number, length in enumerate(lengths, 1):
            key, alias = new_key(), "@long" if number == len(lengths) else f"@s{number}"
            chosen = {"model": f"model-{number % 5}", "profile": f"profile-{number % 5}"}
            snapshot = evolve(first.parse(), id=f"codex:{key}", alias=alias, **chosen)
            sessions.save(db, key, "d", snapshot, 0)
            sessions.save_identity(db, key, snapshot.id, spec, 0)
            for seq in range(1, length + 1):
                record_execution(db, key, snapshot, seq, at_ms := at_ms + gap_ms)


def size(executions, rounds):
    def timed(rig, command):
        return seconds(execute, rig, "dlgt", *command.split())

    def start_up(rig):
        execute(rig, "dlgt", "server", "stop")
        elapsed = timed(rig, "list")
        wait_for_quiet(rig)
        return elapsed

    with Rig() as large, Rig() as empty:
        fill(large, [3] * (executions * 3 // 10) + [executions // 10])
        fill(empty, [10])
        stored = sum(row["runs"] for row in large.call("stats.read")["stats"])
        print(f"\n{stored:,} executions, {Path(large.paths.store).stat().st_size / 2**20:.0f} MiB")
        print_heading("11 executions")
        pairs = [(start_up(large), start_up(empty)) for _ in range(rounds // 2)]
        print_ratio("start-up, to the first reply", *zip(*pairs, strict=True), 1.3)
        for command in COMMANDS:
            pairs = [(timed(large, command), timed(empty, command)) for _ in range(rounds)]
            print_ratio(command, *zip(*pairs, strict=True), 1.3)
        ours, theirs = (rig.daemon().memory_info().rss / 2**20 for rig in (large, empty))
        figures = f"{ours:6.1f} MiB{theirs:12.1f} MiB{ours / theirs:8.2f}{1.05:8.2f}"
        print(f"{'daemon memory':34}{figures}  {verdict(ours / theirs, 1.05)}")
        print_heading("show")
        for command in ("stats", "stats --by model --since 4000h"):
            pairs = [(timed(large, command), timed(large, "show @long")) for _ in range(rounds)]
            print_ratio(command, *zip(*pairs, strict=True), 5)


def main(executions=100_000):
    rounds = max(executions // 2500, 6)
    print_heading("home in memory")
    for harness in ("claude", "codex"):
        durability(harness, rounds)
    size(executions, rounds)
