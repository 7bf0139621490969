"""The sequences that bring a real terminal to a screen's state."""

from collections.abc import Iterable, Iterator

from dlgt.terminal.cells import is_narrow
from dlgt.terminal.line import Line
from dlgt.terminal.modes import RESTORE
from dlgt.terminal.pen import sgr_sequence
from dlgt.terminal.screen import Charsets, SavedCursor, Screen


def repaint(screen: Screen) -> bytes:
    return RESTORE + "".join(_steps(screen)).encode()


def _steps(screen: Screen) -> Iterator[str]:
    yield from _page(screen.main)
    yield screen.main_keyboard.replay()
    if screen.alternate:
        cursor = screen.main_cursor or SavedCursor()
        yield f"{_move(cursor.x, cursor.y)}{sgr_sequence(cursor.pen)}\x1b[?1049h"
        yield from _page(screen.lines)
        yield screen.keyboard.replay()
    if screen.tab_stops != screen.default_tab_stops():
        yield "\x1b[3g"
        yield from (f"{_move(x, 0)}\x1bH" for x in sorted(screen.tab_stops))

    saved = screen.saved
    yield f"{_origin(saved.origin)}{_move(saved.x, saved.y)}{sgr_sequence(saved.pen)}"
    yield f"{_charsets(saved.charsets)}\x1b7{_charsets(Charsets())}"

    if (screen.top, screen.bottom) != (0, screen.rows - 1):
        yield f"\x1b[{screen.top + 1};{screen.bottom + 1}r"
    yield _origin(screen.origin)
    yield from _cursor(screen)
    yield sgr_sequence(screen.pen) + _charsets(screen.charsets)
    if screen.insert:
        yield "\x1b[4h"
    if not screen.wrap:
        yield "\x1b[?7l"
    yield screen.modes.replay()


def _page(lines: list[Line]) -> Iterator[str]:
    yield "\x1b[m\x1b[H\x1b[2J"
    for y, line in enumerate(lines):
        yield from _glyphs(line.glyphs(), y)


def _glyphs(glyphs: Iterable[tuple[int, str, int]], y: int) -> Iterator[str]:
    current_pen, placed = None, False
    for x, text, pen in glyphs:
        if not placed:
            yield _move(x, y)
        if pen != current_pen:
            yield sgr_sequence(pen)
        yield text
        # Terminals disagree on the width of emoji, which must not shift the rest of the row.
        current_pen, placed = pen, is_narrow(text)


def _cursor(screen: Screen) -> Iterator[str]:
    y = max(screen.y - screen.top, 0) if screen.origin else screen.y
    if screen.x < screen.cols:
        yield _move(screen.x, y)
        return
    # No movement leaves a wrap pending; only writing the last column does.
    line = screen.lines[screen.y]
    last = line.start_of(screen.cols - 1)
    glyphs = [glyph for glyph in line.glyphs() if glyph[0] == last]
    yield from _glyphs(glyphs or [(last, " ", 0)], y)


def _move(x: int, y: int) -> str:
    return f"\x1b[{y + 1};{x + 1}H"


def _origin(on: bool) -> str:
    return "\x1b[?6h" if on else "\x1b[?6l"


def _charsets(charsets: Charsets) -> str:
    return f"\x1b({charsets.g0}\x1b){charsets.g1}" + ("\x0e" if charsets.shifted else "\x0f")
