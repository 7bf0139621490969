"""What the emulator does with text, queries, history and a change of size."""

import subprocess
import sys

import pytest

from dlgt.terminal.modes import RESTORE
from dlgt.terminal.notices import PasteEnabled, Reply, StatusReport

FAMILY = "👨\u200d👩\u200d👧\u200d👦"


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("⚠\ufe0f", 1),
        (FAMILY, 2),
        ("e\u0301\u0323", 1),
        ("日\u0301", 2),
        ("🇫🇷", 2),
        ("a\u200db", 2),
        ("कि", 2),
    ],
)
def test_text_survives_marks_and_joiners(terminal, text, width):
    screen = terminal()
    screen.write(f"{text} after")
    assert screen.live_rows() == [f"{text} after"]
    assert screen.cursor() == (1, width + len(" after") + 1)


@pytest.mark.parametrize(
    ("edit", "row"),
    [
        ("\x1b[1Gx", "x 本語"),
        ("\x1b[2Gx", " x本語"),
        ("\x1b[2G字", " 字 語"),
        ("\x1b[4G\x1b[K", "日"),
        ("\x1b[3G\x1b[1K", "    語"),
        ("\x1b[2G\x1b[P", " 本語"),
        ("\x1b[2G\x1b[@", "   本"),
    ],
)
def test_touching_half_a_wide_character_blanks_the_other_half(terminal, edit, row):
    screen = terminal(cols=6)
    screen.write("日本語" + edit)
    assert screen.live_rows() == [row]


def test_marks_move_and_vanish_with_their_character(terminal):
    screen = terminal()
    screen.write("a\u0301e\u0301o\u0301\r\x1b[2@\x1b[4Gx")
    assert screen.live_rows() == ["  a\u0301xo\u0301"]


@pytest.mark.parametrize(
    "sequence",
    [
        *["\x1b[<u", "\x1b[<1u", "\x1b[>4;2m", "\x1b[>4m", "\x1b[?4m", "\x1b[?6n", "\x1b[?996n"],
        *["\x1b[>0q", "\x1b[?u", "\x1b[8$p", "\x1b[?1007$p", "\x1b[>c", "\x1b[=c", "\x1b[1:2H"],
        *["\x1b_Ga=q\x1b\\", "\x1bP$qm\x1b\\", "\x1b^pm\x1b\\", "\x1bXsos\x1b\\", "\x1b%G"],
        *["\u2028", "\x85", "\x1b[4:3m\x1b[24m"],
        *["\x1b]8;;https://example.com\x1b\\", "\x1b]P1\a", "\x1b]52;c;?\a", "\x9b", "\x1b[1\x1a"],
    ],
    ids=repr,
)
def test_sequence_leaves_no_text_style_or_answer(terminal, sequence):
    screen, plain = terminal(), terminal()
    plain.write("ab")
    assert screen.write(f"a{sequence}b\x1b[>4m") == []
    assert screen.repaint() == plain.repaint()


def test_line_drawing_set_becomes_box_characters(terminal):
    screen = terminal()
    screen.write("\x1b(0lqk\x1b(Bq\x1b)0\x0ex\x0fx")
    assert screen.live_rows() == ["┌─┐q│x"]


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("\x1b]7501;?\a", b"\x1b]7501;?\x1b\\"),
        ("\x1b[c", b"\x1b[?62;22c"),
        ("\x1b[0c", b"\x1b[?62;22c"),
        ("\x1b[5n", b"\x1b[0n"),
        ("\x1b[3;7H\x1b[6n", b"\x1b[3;7R"),
        ("x" * 20 + "\x1b[6n", b"\x1b[1;20R"),
        ("\x1b[2;4r\x1b[?6h\x1b[2;2H\x1b[6n", b"\x1b[2;2R"),
        ("\x1b]10;?\x1b\\", b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
        ("\x1b]11;?\a", b"\x1b]11;rgb:0000/0000/0000\x1b\\"),
    ],
    ids=repr,
)
def test_query_gets_its_answer(terminal, query, answer):
    assert terminal().write(query) == [Reply(answer)]


def test_notices_come_in_stream_order(terminal):
    notices = terminal().write(
        "\x1b[?2004h\x1b]7501;state=blocked:msg=YQ==:odd\x1b\\\x1b[5n\x1b[?2004l\x1b[?25;2004h"
    )
    report = StatusReport({"state": "blocked", "msg": "YQ=="})
    assert notices == [PasteEnabled(), report, Reply(b"\x1b[0n"), PasteEnabled()]


@pytest.mark.parametrize(
    ("setup", "scrollback"),
    [("", ["1"]), ("\x1b[1;2r", ["1"]), ("\x1b[2;3r", []), ("\x1b[?1049h", [])],
)
def test_only_rows_that_leave_the_top_of_the_main_screen_are_kept(terminal, setup, scrollback):
    screen = terminal(rows=3)
    screen.write(f"1  \r\n2\r\n3{setup}\x1b[S")
    assert screen.scrollback() == scrollback


@pytest.mark.parametrize(("wipe", "reason"), [("\x1b[3J", "clear"), ("\x1bc", "terminal_reset")])
def test_a_wipe_starts_an_epoch_only_if_the_last_one_has_rows(terminal, wipe, reason):
    screen = terminal(rows=2)
    screen.write(wipe)
    assert screen.history.epoch == 1
    screen.write(f"1\r\n2\r\n3{wipe}{wipe}")
    assert (screen.history.epoch, screen.history.reset_reason) == (2, reason)
    assert screen.scrollback() == ["1"]


def test_retire_keeps_the_text_and_nothing_else(terminal):
    screen = terminal()
    screen.write("main\x1b[?1049h\x1b[Hfull\x1b[31m\x1b[?2004h\x1b[>1u\x1b[2;3r\x1b]0;cut")
    screen.retire("restart")
    assert screen.scrollback() == ["main", "full"]
    assert (screen.history.epoch, screen.history.reset_reason) == (2, "restart")
    assert screen.repaint() == terminal().repaint()


def test_shrinking_keeps_text_below_the_cursor(terminal):
    screen = terminal()
    screen.write("1\r\n2\r\n3\r\n4\x1b[3H")
    screen.resize(2, 20)
    assert (screen.scrollback(), screen.live_rows(), screen.cursor()) == (
        ["1", "2"],
        ["3", "4"],
        (1, 1),
    )


def test_narrowing_continues_text_on_the_next_row(terminal):
    screen = terminal(rows=3)
    screen.write("abc日本語\r\nok" + " " * 10)
    screen.resize(3, 4)
    assert screen.scrollback() + screen.live_rows() == ["abc", "日本", "語", "ok"]
    assert (screen.rows, screen.cols, screen.cursor()) == (3, 4, (3, 4))


def test_main_screen_is_resized_behind_the_alternate(terminal):
    screen = terminal()
    screen.write("1\r\n2\r\n3\x1b[?1049hfull")
    screen.resize(2, 20)
    screen.write("\x1b[?1049l!")
    assert (screen.scrollback(), screen.live_rows()) == (["1"], ["2", "3!"])


def test_growing_makes_room_at_the_bottom_and_the_right(terminal):
    screen = terminal(rows=2, cols=3)
    screen.write("1\r\n2\r\n3")
    screen.resize(3, 6)
    screen.write("\r\nlonger")
    assert (screen.scrollback(), screen.live_rows()) == (["1"], ["2", "3", "longer"])


@pytest.mark.parametrize(
    ("on", "off"),
    [
        ("\x1b[?2004h", "\x1b[?2004l"),
        ("\x1b[?1004h", "\x1b[?1004l"),
        ("\x1b[?2031h", "\x1b[?2031l"),
        ("\x1b[>7u", "\x1b[<99u"),
        ("\x1b[=5u", "\x1b[<99u"),
        ("\x1b[>4;2m", "\x1b[>4m"),
        ("\x1b[6 q", "\x1b[0 q"),
    ],
    ids=repr,
)
def test_modes_that_tmux_cannot_show_are_replayed_and_restored(terminal, on, off):
    screen = terminal()
    screen.write(on)
    assert on.encode() in screen.repaint().removeprefix(RESTORE)
    screen.write(off)
    assert screen.repaint() == terminal().repaint()
    assert off.encode() in RESTORE


def test_each_screen_has_its_own_keyboard_flags(terminal):
    screen = terminal()
    screen.write("\x1b[>1u\x1b[?1049h\x1b[>1u\x1b[=6;2u\x1b[=2;3u")
    main, alternate = screen.repaint().removeprefix(RESTORE).split(b"\x1b[?1049h")
    assert b"\x1b[>1u" in main
    assert b"\x1b[>5u" in alternate
    screen.write("\x1b[?1049l")
    assert b"\x1b[>5u" not in screen.repaint()


@pytest.mark.parametrize(
    "cut", [b"\x1b", b"\x1b[38;5", b"\x1b]0;t\xc3", b"\x1bPq", b"\x1b(", b"\xe6\x97"], ids=repr
)
def test_repaint_ends_with_what_is_still_pending(terminal, cut):
    screen = terminal()
    screen.feed(cut)
    assert screen.repaint() == terminal().repaint() + cut


def test_the_client_can_import_restore_without_any_library():
    script = (
        "import sys; m = sys.modules; old = {*m}; import dlgt.terminal.modes; print(*{*m} - old)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in imported} == {"dlgt"}
