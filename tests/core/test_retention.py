"""v1's figures for what the daemon holds."""

import pytest

from dlgt.core.cursors import ALL, Cursors, Marks
from dlgt.core.journal import Journal
from dlgt.core.lifecycle import Announce
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Origin, Result, Status, TextSource

MIB = 1024 * 1024


def kept_after(texts):
    journal = Journal()
    record = journal.open_record()
    for seq, text in enumerate(texts, 1):
        result = Result(
            execution_seq=seq,
            status=Status.COMPLETED,
            origin=Origin.DLGT,
            final_text=text,
            final_text_source=TextSource.HOOK,
            error=None,
            started_at_ms=0,
            completed_at_ms=0,
            usage=None,
        )
        journal.keep(record, result)
    return [kept.head.execution_seq for kept in record.results]


def test_a_session_keeps_128_results():
    assert kept_after(["ok"] * 130) == list(range(3, 131))


def test_a_session_keeps_16_mib_of_results_and_always_the_newest():
    assert kept_after(["é" * 4 * MIB] * 2) == [1, 2]
    assert kept_after(["é" * 4 * MIB] * 2 + ["x"]) == [2, 3]
    assert kept_after(["x", "x" * 17 * MIB]) == [2]


def test_the_daemon_keeps_50000_events_and_each_session_knows_what_it_lost():
    journal = Journal()
    quiet, noisy = journal.open_record(), journal.open_record()
    for record in [quiet] * 2 + [noisy] * 49_999:
        journal.announce(record, "codex:1", Announce("session.busy"))
    assert (len(journal.events), journal.lost_event) == (50_000, 1)
    assert (quiet.lost_event, len(quiet.events), noisy.lost_event) == (1, 1, 0)
    assert [journal.owner(journal.events[n]) for n in (0, 1)] == [quiet, noisy]


@pytest.mark.parametrize(
    ("scopes", "oldest"),
    [([1] * 65, (1, 2)), ([ALL] * 257, (ALL, 2)), ([1, 1, *range(2, 4097)], (1, 2))],
    ids=["64 for a Session", "256 for all", "4096 in total"],
)
def test_the_oldest_positions_expire(scopes, oldest):
    cursors = Cursors()
    for number, scope in enumerate(scopes):
        cursors.mint(scope, Marks(event=number))
    assert cursors.marks(*oldest) == Marks(event=1)
    with pytest.raises(DlgtError, match="no longer held"):
        cursors.marks(oldest[0], 1)
