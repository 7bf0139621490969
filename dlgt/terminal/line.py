"""One row of the live screen."""

from collections.abc import Iterator
from itertools import chain, groupby, repeat, zip_longest
from operator import itemgetter

from dlgt.terminal.cells import WIDE_TAIL

MAX_MARKS = 16
_JOINER = "\u200d"


class Line:
    """A string of cells, with their pens and combining marks beside it.

    All three stop early: what lies past their end is blank, in the default pen and unmarked. So a
    row of plain text costs one string.
    """

    __slots__ = ("cells", "marks", "pens")

    def __init__(self, cells: str = "") -> None:
        self.cells = cells
        self.pens: list[int] = []
        self.marks: list[str] = []

    def text(self) -> str:
        cells = self.cells
        if self.marks:
            cells = "".join(chain.from_iterable(zip_longest(cells, self.marks, fillvalue="")))
        return cells.replace(WIDE_TAIL, "").rstrip(" ")

    def glyphs(self) -> Iterator[tuple[int, str, int]]:
        """The column, text and pen of each character."""
        columns = zip(
            self.cells, chain(self.marks, repeat("")), chain(self.pens, repeat(0)), strict=False
        )
        for x, (cell, marks, pen) in enumerate(columns):
            if cell != WIDE_TAIL:
                yield x, cell + marks, pen

    def runs(self) -> Iterator[tuple[str, int]]:
        """Each stretch of text that has one pen."""
        for pen, glyphs in groupby(self.glyphs(), itemgetter(2)):
            yield "".join(map(itemgetter(1), glyphs)), pen

    def splice(self, start: int, stop: int, cells: str, pen: int) -> None:
        """Replace the columns from `start` up to `stop` with any number of cells."""
        if WIDE_TAIL in self.cells:
            self._blank_if_cut(start)
            self._blank_if_cut(stop)
        old, pens = self.cells, self.pens
        self.cells = f"{old[:start].ljust(start)}{cells}{old[stop:]}"
        if len(pens) > start:
            pens[start:stop] = [pen] * len(cells)
        elif pen:
            pens += [0] * (start - len(pens)) + [pen] * len(cells)
        if self.marks and len(self.marks) > start:
            self.marks[start:stop] = [""] * len(cells)

    def truncate(self, width: int) -> None:
        if len(self.cells) > width:
            self.splice(width, len(self.cells), "", 0)

    def split_off(self, x: int) -> Line:
        """Remove and return everything from the character that covers column `x`."""
        x = self.start_of(x) or x
        rest = Line(self.cells[x:])
        rest.pens, rest.marks = self.pens[x:], self.marks[x:]
        if rest.cells.startswith(WIDE_TAIL):
            rest.cells = " " + rest.cells[1:]
        self.truncate(x)
        return rest

    def start_of(self, x: int) -> int:
        """The first column of the character that covers column `x`."""
        return x - 1 if self.cells.startswith(WIDE_TAIL, x) else x

    def add_mark(self, x: int, mark: str) -> None:
        x = self.start_of(x)
        self.cells = self.cells.ljust(x + 1)
        self.marks += [""] * (x + 1 - len(self.marks))
        self.marks[x] = (self.marks[x] + mark)[:MAX_MARKS]

    def awaits_join(self, x: int) -> bool:
        """Whether the character over column `x` ends in a joiner and has room for more."""
        x = self.start_of(x)
        marks = self.marks[x] if x < len(self.marks) else ""
        return marks.endswith(_JOINER) and len(marks) < MAX_MARKS

    def _blank_if_cut(self, x: int) -> None:
        """Half a wide character cannot be shown, so both halves go."""
        if self.cells.startswith(WIDE_TAIL, x):
            self.cells = f"{self.cells[: x - 1]}  {self.cells[x + 1 :]}"
            self.splice(x - 1, x + 1, "  ", 0)


def texts(lines: list[Line]) -> list[str]:
    """The text of each line, down to the last that has any."""
    rows = [line.text() for line in lines]
    while rows and not rows[-1]:
        rows.pop()
    return rows
