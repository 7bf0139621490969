"""No output crashes the emulator, makes it grow, or depends on how it is read."""

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcwidth

from dlgt.terminal import memo
from dlgt.terminal.framing import MAX_SEQUENCE, MAX_STRING

FRAGMENTS = [
    *"\x1b\x1b\x1b\r\n\t\b\a\x18\x0e\x0f\x00\x9c;:?<>= $(#\\0123456789mHJKLMPSTXZbchlnru@_",
    *["\x1b[", "\x1b[", "\x1b[", "\x1b]", "\r\n", "\r\nline\r\n", "7501;", "9" * 30, "\x1b[38;"],
    *["\x1b[?1049h", "\x1b[?1049l", "\x1b[?7l", "\x1b[4h", "\x1b[?6h", "\x1b[2;3r", "\x1b[44m"],
    *["\x1b[D", "\x1b[P", "\x1b[@", "\x1b[K", "\x1b[b", "\x1b[6n", "\x1b#8", "\x1b(0", "\x1b8"],
    *["日", "😀", "é", "²", "\u0301", "\u200d", "\ufe0f", "text", "\r\n日本\r\n", "\r\n─é\r\n"],
]
noise = st.lists(
    st.sampled_from([text.encode() for text in FRAGMENTS]) | st.binary(max_size=1),
    min_size=20,
    max_size=80,
).map(b"".join)
sizes = st.tuples(st.integers(1, 5), st.integers(1, 9))


def outcome(screen, reads):
    notices = [notice for read in reads for notice in screen.feed(read)]
    return notices, screen.scrollback(), screen.history.epoch, screen.repaint()


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(sizes, noise), min_size=1, max_size=3))
def test_any_bytes_at_any_size_give_one_outcome_however_they_are_read(terminal, stages):
    whole, bytewise = terminal(), terminal()
    for size, data in stages:
        whole.resize(*size)
        bytewise.resize(*size)
        assert outcome(whole, [data]) == outcome(bytewise, pieces(data, 1))
        assert len(whole.live_rows()) <= whole.rows


@pytest.mark.parametrize("excess", range(-3, 3))
@pytest.mark.parametrize(
    ("start", "limit", "end"),
    [(b"\x1b[", MAX_SEQUENCE, b"c"), (b"\x1b]7501;a=", MAX_STRING, b"\a")],
)
def test_a_length_limit_does_not_depend_on_the_reads(terminal, start, limit, end, excess):
    data = start.ljust(limit + excess, b"0") + end
    notices = terminal().feed(data)
    assert len(notices) == (excess < 0)
    assert outcome(terminal(), [data[:-1], data[-1:]])[0] == notices


FLOODS = {
    "osc": lambda: "\x1b]7501;" + "x" * 500_000,
    "dcs": lambda: "\x1bP" + "x" * 500_000,
    "parameters": lambda: "\x1b[" + "1;" * 250_000,
    "digits": lambda: "\x1b[" + "9" * 500_000 + "C",
    "intermediates": lambda: "\x1b" + " " * 500_000,
    "strays": lambda: "\x1b[" + "é" * 100_000,
    "marks": lambda: "e" + "\u0301" * 50_000,
    "joiners": lambda: "😀\u200d" * 5_000,
    "keyboard": lambda: "\x1b[>999u" * 20_000,
    "colours": lambda: "".join(f"\x1b[38;2;{n % 256};{n // 256};0mx\r" for n in range(2_000)),
    "modes": lambda: "".join(f"\x1b[?{n}h" for n in range(2_100, 4_000)),
    "characters": lambda: "".join(f"{chr(0x4E00 + n)}\r" for n in range(5_000)),
    "counts": lambda: "".join(f"x\x1b[{'9' * 40}{final}" for final in "@ABCDEFGLMPSTXZbd") * 20,
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_leaves_little_behind_and_the_terminal_usable(terminal, monkeypatch, flood):
    monkeypatch.setattr(memo, "MAX_ENTRIES", 32)
    reads, screen = pieces(FLOODS[flood]().encode(), 4096), terminal()
    tracemalloc.start()
    try:
        for read in reads:
            screen.feed(read)
        wcwidth.cache_clear()  # Bounded, and not ours.
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 64 * 1024
    screen.write("\x1b[H\x1b[2Jalive")
    assert screen.live_rows() == ["alive"]
