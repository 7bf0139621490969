"""Reading from a daemon that holds a full history, or is being flooded."""

from functools import partial

from measure import execute, print_heading, print_ratio, seconds, wait_for_quiet

from dlgt.core.journal import Retention
from dlgt.core.rows import MAX_ROWS
from dlgt.testing.rig import Rig

ROUNDS = 100
FLOODS = 5
# Enough rows of the stand-in's to fill the raw ring too.
FULL_ROWS = 10 * MAX_ROWS


def at_full_retention(rig, new):
    full = rig.new(f"FLOOD:{FULL_ROWS}")
    rig.result(full)
    for _ in range(Retention().results):
        rig.ask(full, "hello")
    assert len(rig.call("scrollback.read", session=full, lines=MAX_ROWS)["lines"]) == MAX_ROWS
    wait_for_quiet(rig)
    print_heading("new Session")
    for command in ("fetch", "scrollback"):
        timed = partial(seconds, execute, rig, "dlgt", command)
        pairs = [(timed(full), timed(new)) for _ in range(ROUNDS)]
        print_ratio(f"{command} at full retention", *zip(*pairs, strict=True), 1.3)


def during_a_flood(rig, other):
    def shows():
        return [seconds(execute, rig, "dlgt", "show", other) for _ in range(ROUNDS // FLOODS)]

    def bytes_written():
        return rig.call("transcript.read_raw", session=loud, after=2**62)["next_after"]

    rig.result(loud := rig.new("hello"))
    usual, flooded = [], []
    for _ in range(FLOODS):
        wait_for_quiet(rig)
        usual += shows()
        rig.send(loud, "FLOOD:0")
        before = bytes_written()
        flooded += shows()
        assert bytes_written() > before
        assert rig.call("session.cancel", session=loud)["canceled"]
    print_heading("no flood")
    print_ratio("show while another Session floods", flooded, usual, 2)


def main():
    with Rig() as rig:
        rig.result(new := rig.new("hello"))
        at_full_retention(rig, new)
        during_a_flood(rig, new)
