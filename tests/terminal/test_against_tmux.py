"""The emulator shows what tmux shows, and its repaint brings tmux to the same state.

The generated streams avoid the differences that docs/terminal.md lists.
"""

import os
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from dlgt.terminal.modes import RESTORE

ROWS, COLS = 6, 14
STATE = " ".join(
    f"{name}=#{{{name}}}"
    for name in """cursor_x cursor_y cursor_flag alternate_on scroll_region_upper
    scroll_region_lower origin_flag wrap_flag insert_flag keypad_flag keypad_cursor_flag
    mouse_standard_flag mouse_button_flag mouse_all_flag mouse_sgr_flag pane_tabs""".split()  # noqa: SIM905
)


def csi(finals, *parameters):
    numbers = st.tuples(*(st.just("") | parameter.map(str) for parameter in parameters))
    return st.builds("\x1b[{}{}".format, numbers.map(";".join), st.sampled_from(finals))


def streams(*pieces):
    """Streams that start on a full screen, so that every erase and scroll shows."""
    page = "\r\n".join(chr(ord("A") + row) * (COLS - row % 3) for row in range(ROWS))
    stream = st.lists(st.one_of(pieces), min_size=25, max_size=60).map("".join)
    return stream.map(lambda text: (page + text).encode())


count = st.integers(0, COLS + 2)
byte = st.integers(0, 255)
words = st.text("abcdefgh  ", min_size=1, max_size=2 * COLS)
lines = st.lists(words | st.just(""), max_size=2 * ROWS).map("\r\n".join)
pens = st.one_of(
    csi("m", st.sampled_from([0, *range(1, 10), *range(21, 50), 53, 55, 59, 91, 97, 100, 104])),
    st.builds("\x1b[{};5;{};1m".format, st.sampled_from([38, 48, 58]), byte),
    st.builds("\x1b[3;{};2;{};{};{}m".format, st.sampled_from([38, 48]), byte, byte, byte),
    st.builds("\x1b[{}:2::{}:{}:{}m".format, st.sampled_from([38, 48]), byte, byte, byte),
    st.builds("\x1b[4:{}m".format, st.integers(0, 5)),
).filter(lambda pen: pen not in ("\x1b[38m", "\x1b[48m"))
moves = st.one_of(
    csi("ABCDEFG`dZ", count),
    csi("Hf", st.integers(0, ROWS + 1), count),
    st.sampled_from(
        ["\r", "\n", "\v", "\t", "x\b", "\x1bD", "\x1bE", "\x1bM", "\x1b7", "\x1b8", "\x1b[u"]
    ),
)
edits = st.one_of(
    csi("JK", st.integers(0, 2)),
    csi("PXMST", count),
    st.builds("\x1b[{}G\x1b[{}@".format, st.integers(1, COLS - 6), st.integers(0, 3)),
    csi("L", st.integers(0, 1)).map("\x1b[2d{}".format),
    csi("b", count).map("r{}".format),
)
regions = csi("r", st.just(1), st.integers(1, ROWS + 1))
low_regions = csi("r", st.integers(1, ROWS), st.integers(1, ROWS + 1))
modes = st.one_of(
    st.builds(
        "\x1b[{}{}".format,
        st.sampled_from(["4", "?1", "?7", "?25", "?1000", "?1002", "?1003", "?1006", "?1049"]),
        st.sampled_from("hl"),
    ),
    st.sampled_from(["\x1b=", "\x1b>", "\x1bH", "\x1b[g", "\x1b[3g"]),
)
invisible = st.sampled_from(
    [
        *["\x1b[<u", "\x1b[>5u", "\x1b[>4;2m", "\x1b[?4m", "\x1b[?6n", "\x1b[?1007$p", "\x1b[2 q"],
        *["\x1b]0;title\a", "\x1b_Gi=1;AAAA\x1b\\", "\x1bP+q544e\x1b\\", "\x1b^note\x1b\\"],
        *["\x1b[3\x18", "\x1b[1\r;2H", "\x00", "\x7f", "\a"],
    ]
)
unicode_words = st.lists(
    st.sampled_from(["a", " ", "é", "─", "日", "本", "😀", "e\u0301", "語\u0308", "⚠\ufe0f"]),
    min_size=1,
    max_size=COLS,
).map("".join)
unicode_rows = st.builds(
    "\x1b[{}H\x1b[J{}".format, st.integers(1, ROWS + 3), unicode_words
) | unicode_words.map("\x1b[99H\r\n{}".format)

editing = streams(words, lines, moves, edits, pens, regions, modes, invisible)
in_low_regions = streams(
    words, lines, moves, edits, pens, low_regions.map("{}\x1b[H".format), csi("hl", st.just("?6"))
)
wide_text = streams(unicode_rows, unicode_words, pens, st.just("\r\n"))
generated = settings(
    max_examples=int(os.environ.get("DLGT_TERMINAL_EXAMPLES", "30")),
    derandomize=True,
    deadline=None,
    database=None,
)


def styled_rows(tmux):
    """Each row as (character, style) pairs. tmux prints only the changes of style."""
    style, rows = {}, []
    for row in tmux.run("capture-pane", "-p", "-e", "-N").split("\n"):
        cells = []
        for codes, character in re.findall(r"\x1b\[([\d;:]*)m|(.)", row):
            if character:
                cells.append((character, sorted(style.values())))
            else:
                restyle(style, codes)
        while cells and cells[-1][0] == " ":
            cells.pop()
        rows.append(cells)
    return rows


def restyle(style, codes):
    layers = {"fg": r"3\d(;.*)?|9\d", "bg": r"4\d(;.*)?|10\d", "underline": r"58;.*|59"}
    for layer, pattern in layers.items():
        if re.fullmatch(pattern, codes):
            style[layer] = codes
            if codes in ("39", "49", "59"):
                del style[layer]
            return
    for code in codes.split(";"):
        if code == "0":
            style.clear()
        else:
            style[code] = code


def state_after(tmux, data, rows=ROWS, cols=COLS):
    tmux.play(data, rows, cols)
    state = tmux.show(STATE), styled_rows(tmux)
    # tmux prints nothing of a row past its last character, so a second run puts one at each edge.
    # That shows the colours of erased cells, and the pen.
    edge = b"".join(b"\x1b[%d;%dH|" % (row + 1, cols) for row in range(rows))
    tmux.play(data + b"\x1b[?6l" + edge, rows, cols)
    return *state, styled_rows(tmux)


def fed(emulator, data, read_size):
    for start in range(0, len(data), read_size):
        emulator.feed(data[start : start + read_size])
    return emulator


def test_captures_equal_tmux_however_they_are_read(terminal, tmux, capture):
    tmux.play(capture, 24, 120)
    expected = tmux.text()
    for read_size in (1, 7, 4096, len(capture)):
        emulator = fed(terminal(24, 120), capture, read_size)
        assert (emulator.scrollback(), emulator.live_rows()) == expected


@pytest.mark.parametrize("kind", [editing, wide_text], ids=["editing", "wide_text"])
@generated
@given(st.data(), st.integers(1, 200))
def test_generated_streams_equal_tmux(terminal, tmux, kind, data, read_size):
    stream = data.draw(kind)
    tmux.play(stream, ROWS, COLS)
    emulator = fed(terminal(ROWS, COLS), stream, read_size)
    assert (emulator.scrollback(), emulator.live_rows()) == tmux.text()


def test_rep_repeats_the_last_character_where_the_cursor_could_not_advance(terminal):
    stream = b"\x1b[?7l" + b"a" * COLS + b"r\x1b[b"
    assert fed(terminal(ROWS, COLS), stream, 4096).live_rows() == ["a" * (COLS - 1) + "r"]


@generated
@given(in_low_regions)
def test_screen_equals_tmux_in_any_scroll_region(terminal, tmux, stream):
    tmux.play(stream, ROWS, COLS)
    assert fed(terminal(ROWS, COLS), stream, 4096).live_rows() == tmux.text()[1]


def test_repaint_of_a_capture_looks_like_the_capture(terminal, tmux, capture):
    repaint = fed(terminal(24, 120), capture, 4096).repaint()
    assert state_after(tmux, repaint, 24, 120) == state_after(tmux, capture, 24, 120)


@pytest.mark.parametrize(
    "kind", [editing, in_low_regions, wide_text], ids=["editing", "low_regions", "wide_text"]
)
@settings(generated, max_examples=generated.max_examples // 2)
@given(st.data(), st.integers(0, 60))
def test_a_terminal_can_join_at_any_byte(terminal, tmux, kind, data, bytes_left):
    stream = data.draw(kind)
    cut = len(stream) - bytes_left
    assume(not any(rep.start() < cut < rep.end() for rep in re.finditer(rb"r\x1b\[\d*b", stream)))
    joined = fed(terminal(ROWS, COLS), stream[:cut], 4096).repaint() + stream[cut:]
    assert state_after(tmux, joined) == state_after(tmux, stream)


EVERY_MODE = b"\x1b[?1;1003;1006;6h\x1b[?7;25l\x1b[4h\x1b=\x1b[2;4r\x1b[1;41m\x1b(0"


def test_repaint_overrides_whatever_the_terminal_was_doing(terminal, tmux):
    repaint = fed(terminal(ROWS, COLS), b"\x1b[32mfresh", 4096).repaint()
    stale = b"stale\r\nrows\x1b[?1049hmore" + EVERY_MODE
    assert state_after(tmux, stale + repaint) == state_after(tmux, b"\x1b[32mfresh")


@pytest.mark.parametrize(
    "program",
    [b"", b"\x1b[?1049hfull" + EVERY_MODE, EVERY_MODE + b"\x1b[1;3H", b"\x1b]0;cut", b"\x1b[3"],
)
def test_restore_undoes_every_mode_and_leaves_the_cursor(tmux, program):
    after = state_after(tmux, b"one\r\n$ " + program + RESTORE + b"prompt")
    assert after == state_after(tmux, b"one\r\n$ prompt")


@pytest.mark.parametrize("cursor", ["", "\x1b[4H"])
def test_losing_rows_scrolls_as_in_tmux(terminal, tmux, cursor):
    stream = f"1\r\n2\r\n3\r\n4{cursor}".encode()
    tmux.play(stream, ROWS, COLS)
    tmux.run("resize-window", "-y", "3")
    emulator = fed(terminal(ROWS, COLS), stream, 4096)
    emulator.resize(3, COLS)
    assert (emulator.scrollback(), emulator.live_rows()) == tmux.text()
