"""The grid, the cursor, and what each control function does to them.

Where terminals disagree, this follows tmux. Methods take the names of pyte's events.
"""

from typing import NamedTuple

from pyte.charsets import VT100_MAP

from dlgt.core.rows import StableRows
from dlgt.terminal.cells import MARK, WIDE_TAIL, is_narrow, to_cells
from dlgt.terminal.line import Line
from dlgt.terminal.modes import KeyboardStack, Modes
from dlgt.terminal.pen import BACKGROUND
from dlgt.terminal.refit import fit, fold

TAB_WIDTH = 8
_LINE_DRAWING = {code: VT100_MAP[code] for code in range(ord("_"), ord("~") + 1)}


class Charsets(NamedTuple):
    """The codes that G0 and G1 were given, and which of the two is in use."""

    g0: str = "B"
    g1: str = "B"
    shifted: bool = False


class SavedCursor(NamedTuple):
    x: int = 0
    y: int = 0
    pen: int = 0
    origin: bool = False
    charsets: Charsets = Charsets()


class Screen:
    """`x` equals `cols` while a wrap is pending; `top` and `bottom` are rows of the region."""

    def __init__(self, rows: int, cols: int, history: StableRows) -> None:
        self.rows = rows
        self.cols = cols
        self._history = history
        self._epoch_start = 0
        self._power_on()

    def _power_on(self) -> None:
        self.main = self.lines = self._blank_lines(self.rows, 0)
        self.main_keyboard = self.keyboard = KeyboardStack()
        self.modes = Modes()
        self.x = self.y = self.pen = 0
        self.top, self.bottom = 0, self.rows - 1
        self._last_put = ""
        self.wrap = True
        self.insert = self.origin = False
        self.tab_stops = self.default_tab_stops()
        self.saved = SavedCursor()
        self.main_cursor: SavedCursor | None = None
        self._use_charsets(Charsets())

    # The whole screen

    @property
    def alternate(self) -> bool:
        return self.lines is not self.main

    def reset(self) -> None:
        self._end_epoch_if_used("terminal_reset")
        self._power_on()

    def restart(self, reason: str) -> None:
        self._end_epoch(reason)
        self._power_on()

    def _end_epoch_if_used(self, reason: str) -> None:
        if self._history.next_id != self._epoch_start:
            self._end_epoch(reason)

    def _end_epoch(self, reason: str) -> None:
        self._history.reset(reason)
        self._epoch_start = self._history.next_id

    def resize(self, rows: int, cols: int) -> None:
        if (rows, cols) == (self.rows, self.cols):
            return
        if self.alternate:
            self.y = max(self.y - len(fit(self.lines, self.y, rows, cols)), 0)
            cursor = self.main_cursor or SavedCursor()
            self.main_cursor = cursor._replace(y=self._resize_main(cursor.y, rows, cols))
        else:
            self.y = self._resize_main(self.y, rows, cols)
        new_width = cols != self.cols
        self.rows, self.cols = rows, cols
        self.top, self.bottom = 0, rows - 1
        if new_width:
            self.x = min(self.x, cols - 1)
            self.tab_stops = self.default_tab_stops()

    def _resize_main(self, cursor_y: int, rows: int, cols: int) -> int:
        cursor_y = fold(self.main, min(cursor_y, self.rows - 1), cols)
        left = fit(self.main, cursor_y, rows, cols)
        self._history.extend(left)
        return max(cursor_y - len(left), 0)

    def enter_alternate(self, save_cursor: bool) -> None:
        if not self.alternate:
            if save_cursor:
                self.main_cursor = self._cursor()
            self.lines = self._blank_lines(self.rows, 0)
            self.keyboard = KeyboardStack()

    def leave_alternate(self, restore_cursor: bool) -> None:
        self.lines, self.keyboard = self.main, self.main_keyboard
        if restore_cursor and self.main_cursor:
            self.x, self.y, self.pen = self.main_cursor[:3]
        self._move_to(self.x, self.y)

    def alignment_display(self) -> None:
        self.lines[:] = [Line("E" * self.cols) for _ in range(self.rows)]
        self.x = self.y = self.top = 0
        self.bottom = self.rows - 1

    # Text

    def draw(self, text: str) -> None:
        if self._line_drawing:
            text = text.translate(_LINE_DRAWING)
        if text.isascii():
            self._put(text)
            return
        first, *marked = to_cells(text).split(MARK)
        self._join_or_put(first)
        for cells in marked:
            if self.x:
                self.lines[self.y].add_mark(self.x - 1, cells[0])
            self._join_or_put(cells[1:])

    def draw_lines(self, text: str) -> None:
        """Draw `text`, every line of which ends in CR LF, from the start of the next row."""
        self.next_line()
        rows = text.split("\r\n")[:-1]
        if self._only_scrolls() and is_narrow(text):
            self._scroll_in(rows)
            return
        for row in rows:
            if row:
                self.draw(row)
            self.next_line()

    def _only_scrolls(self) -> bool:
        """Whether each further line would land, as it is, on an empty last row."""
        return (
            self.y == self.bottom == self.rows - 1
            and self.wrap
            and not (self.top or self.pen or self.insert or self._line_drawing or self.alternate)
            and not self.lines[-1].cells
        )

    def _scroll_in(self, rows: list[str]) -> None:
        """Scroll once for all of `rows`, so that most go to history without becoming a Line."""
        cols, old = self.cols, self.lines[:-1]
        if max(map(len, rows)) > cols:
            rows = [row[x : x + cols] for row in rows for x in range(0, len(row) or 1, cols)]
        passing = max(len(rows) - len(old), 0)
        self._history.extend([line.text() for line in old[: len(rows)]])
        self._history.extend([row.rstrip(" ") for row in rows[:passing]])
        self.lines[:-1] = [*old[len(rows) :], *map(Line, rows[passing:])]

    def _join_or_put(self, cells: str) -> None:
        line = self.lines[self.y]
        if line.marks and self.x and not cells[:1].isascii() and line.awaits_join(self.x - 1):
            line.add_mark(self.x - 1, cells[0])
            cells = cells[1:].removeprefix(WIDE_TAIL)
        if cells:
            self._put(cells)

    def _put(self, cells: str) -> None:
        x, self._last_put = self.x, cells
        stop = x + len(cells)
        if self.insert or not self.wrap or self.cols == 1:
            for index, cell in enumerate(cells):
                if cell != WIDE_TAIL:
                    wide = cells.startswith(WIDE_TAIL, index + 1)
                    self._put_one(cell + WIDE_TAIL * wide)
        elif stop <= self.cols:
            self.lines[self.y].splice(x, stop, cells, self.pen)
            self.x = stop
        else:
            self._put_wrapping(cells)

    def _put_wrapping(self, cells: str) -> None:
        start, is_narrow_run = 0, WIDE_TAIL not in cells
        while True:
            stop = start + self.cols - self.x
            if cells.startswith(WIDE_TAIL, stop):
                stop -= 1
            if stop > start:
                self._put(cells[start:stop])
            if stop >= len(cells):
                return
            self._wrap()
            start = stop
            whole_rows = (len(cells) - start - 1) // self.cols
            if whole_rows and is_narrow_run and self._only_scrolls():
                start += whole_rows * self.cols
                self._scroll_in([cells[stop:start]])

    def _put_one(self, character: str) -> None:
        width = len(character)
        overflows = self.x + width > self.cols
        if width > self.cols or (overflows and not self.wrap):
            return
        if self.insert:
            self._open_gap(width, 0)
        if overflows:
            self._wrap()
        self.lines[self.y].splice(self.x, self.x + width, character, self.pen)
        self.x = min(self.x + width, self.cols if self.wrap else self.cols - 1)

    def _wrap(self) -> None:
        # A row that a wrap brings in does not take the pen's background.
        pen, self.pen = self.pen, 0
        self.next_line()
        self.pen = pen

    def repeat_character(self, count: int) -> None:
        if character := self._last_put[-1 - self._last_put.endswith(WIDE_TAIL) :]:
            self._put(character * min(count, (self.cols - self.x) // len(character)))

    def change_pen(self, keep: int, add: int) -> None:
        self.pen = self.pen & keep | add

    def define_charset(self, code: str, mode: str) -> None:
        charsets = self.charsets
        self._use_charsets(
            charsets._replace(g0=code) if mode == "(" else charsets._replace(g1=code)
        )

    def shift_in(self) -> None:
        self._use_charsets(self.charsets._replace(shifted=False))

    def shift_out(self) -> None:
        self._use_charsets(self.charsets._replace(shifted=True))

    def _use_charsets(self, charsets: Charsets) -> None:
        self.charsets = charsets
        self._line_drawing = (charsets.g1 if charsets.shifted else charsets.g0) == "0"

    # The cursor

    def _move_to(self, x: int, y: int) -> None:
        self.x = x if x < self.cols else self.cols - 1
        self.y = y if y < self.rows else self.rows - 1

    def cursor_position(self, row: int, column: int) -> None:
        self._move_to(column - 1, min(self.top + row - 1, self.bottom) if self.origin else row - 1)

    def cursor_to_line(self, row: int) -> None:
        x = self.x
        self.cursor_position(row, 1)
        self.x = x

    def cursor_to_column(self, column: int) -> None:
        self.x = (column if column < self.cols else self.cols) - 1

    def cursor_up(self, count: int) -> None:
        self._move_to(self.x, max(self.y - count, self.top if self.y >= self.top else 0))

    def cursor_down(self, count: int) -> None:
        y = self.y + count
        self._move_to(self.x, self.bottom if self.y <= self.bottom < y else y)

    def cursor_up1(self, count: int) -> None:
        self.x = 0
        self.cursor_up(count)

    def cursor_down1(self, count: int) -> None:
        self.x = 0
        self.cursor_down(count)

    def cursor_forward(self, count: int) -> None:
        self._move_to(self.x + count, self.y)

    def cursor_back(self, count: int) -> None:
        self.x = max(self.x - count, 0)

    def backspace(self) -> None:
        self.cursor_back(1)

    def carriage_return(self) -> None:
        self.x = 0

    def _cursor(self) -> SavedCursor:
        return SavedCursor(self.x, self.y, self.pen, self.origin, self.charsets)

    def save_cursor(self) -> None:
        self.saved = self._cursor()

    def restore_cursor(self) -> None:
        x, y, self.pen, self.origin, charsets = self.saved
        self._use_charsets(charsets)
        self._move_to(x, y)

    # Tab stops

    def default_tab_stops(self) -> set[int]:
        return set(range(TAB_WIDTH, self.cols, TAB_WIDTH))

    def tab(self) -> None:
        last = self.cols - 1
        if self.x < last:
            self.x = next((x for x in range(self.x + 1, last) if x in self.tab_stops), last)

    def back_tab(self, count: int) -> None:
        x = min(self.x, self.cols - 1)
        stops = sorted(stop for stop in self.tab_stops if stop < x)
        self.x = stops[-count] if count <= len(stops) else 0

    def set_tab_stop(self) -> None:
        if self.x < self.cols:
            self.tab_stops.add(self.x)

    def clear_tab_stop(self, how: int) -> None:
        if how == 0:
            self.tab_stops.discard(self.x)
        elif how == 3:
            self.tab_stops.clear()

    # Scrolling

    def set_margins(self, top: int, bottom: int) -> None:
        bottom = min(bottom or self.rows, self.rows)
        if top < bottom:
            self.top, self.bottom = top - 1, bottom - 1
            self.x = self.y = 0

    def linefeed(self) -> None:
        if self.y == self.bottom:
            self.scroll_up(1)
        elif self.y < self.rows - 1:
            self.y += 1

    def next_line(self) -> None:
        self.x = 0
        self.linefeed()

    def reverse_index(self) -> None:
        if self.y == self.top:
            self.scroll_down(1)
        elif self.y:
            self.y -= 1

    def scroll_up(self, count: int) -> None:
        gone = self._pull_up(self.top, self.bottom + 1, count)
        if self.top == 0 and self.lines is self.main:
            self._history.extend(map(Line.text, gone))

    def scroll_down(self, count: int) -> None:
        self._push_down(self.top, self.bottom + 1, count)

    def insert_lines(self, count: int) -> None:
        self._push_down(self.y, self._end_of_moving_rows(), count)

    def delete_lines(self, count: int) -> None:
        self._pull_up(self.y, self._end_of_moving_rows(), count)

    def _end_of_moving_rows(self) -> int:
        return self.bottom + 1 if self.top <= self.y <= self.bottom else self.rows

    def _pull_up(self, start: int, stop: int, count: int) -> list[Line]:
        lines, count = self.lines, min(count, stop - start)
        gone = lines[start : start + count]
        lines[stop:stop] = self._blank_lines(count, self.pen)
        del lines[start : start + count]
        return gone

    def _push_down(self, start: int, stop: int, count: int) -> None:
        count = min(count, stop - start)
        del self.lines[stop - count : stop]
        self.lines[start:start] = self._blank_lines(count, self.pen)

    # Erasing, which leaves the pen's background behind

    def _blank_lines(self, count: int, pen: int) -> list[Line]:
        lines = [Line() for _ in range(count)]
        if background := pen & BACKGROUND:
            for line in lines:
                line.splice(0, 0, " " * self.cols, background)
        return lines

    def _erase(self, start: int, stop: int) -> None:
        line, background = self.lines[self.y], self.pen & BACKGROUND
        if stop >= self.cols and not background:
            line.truncate(start)
        else:
            stop = min(stop, self.cols)
            line.splice(start, stop, " " * (stop - start), background)

    def erase_characters(self, count: int) -> None:
        self._erase(self.x, self.x + count)

    def erase_in_line(self, how: int) -> None:
        if how <= 2:
            self._erase(self.x if how == 0 else 0, self.x + 1 if how == 1 else self.cols)

    def erase_in_display(self, how: int) -> None:
        if how <= 2:
            start = self.y + 1 if how == 0 else 0
            stop = self.y if how == 1 else self.rows
            self.lines[start:stop] = self._blank_lines(stop - start, self.pen)
            self.erase_in_line(how)
        elif how == 3:
            self._end_epoch_if_used("clear")

    def insert_characters(self, count: int) -> None:
        self._open_gap(count, self.pen & BACKGROUND)

    def _open_gap(self, count: int, pen: int) -> None:
        line = self.lines[self.y]
        line.splice(self.x, self.x, " " * min(count, self.cols - self.x), pen)
        line.truncate(self.cols)

    def delete_characters(self, count: int) -> None:
        count = min(count, self.cols - self.x)
        self.lines[self.y].splice(self.x, self.x + count, "", 0)
        self._erase(self.cols - count, self.cols)
