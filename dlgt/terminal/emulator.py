"""A terminal with no display: bytes in; rows, replies and status reports out."""

from dlgt.core.rows import StableRows
from dlgt.terminal.framing import Framer
from dlgt.terminal.line import texts
from dlgt.terminal.notices import Notice
from dlgt.terminal.pen import sgr_sequence
from dlgt.terminal.repaint import repaint
from dlgt.terminal.screen import Screen
from dlgt.terminal.sequences import ACTIONS


class Emulator:
    def __init__(self, rows: int, cols: int, history: StableRows) -> None:
        self._history = history
        self._screen = Screen(max(rows, 1), max(cols, 1), history)
        self._framer = Framer()

    @property
    def rows(self) -> int:
        return self._screen.rows

    @property
    def cols(self) -> int:
        return self._screen.cols

    def feed(self, data: bytes) -> list[Notice]:
        """Take any bytes; how they are split into reads makes no difference."""
        screen, draw = self._screen, self._screen.draw
        notices = []
        parts = iter(self._framer.split(data))
        if text := next(parts):
            draw(text)
        for token, text in zip(parts, parts, strict=False):
            function, arguments = ACTIONS[token]
            if notice := function(screen, *arguments):
                notices.append(notice)
            if text:
                draw(text)
        return notices

    def resize(self, rows: int, cols: int) -> None:
        """Rows of the main screen that no longer fit go to history."""
        self._screen.resize(max(rows, 1), max(cols, 1))

    def live_rows(self) -> list[str]:
        """The visible screen as plain text, without trailing blanks."""
        return texts(self._screen.lines)

    def styled_rows(self) -> list[list[tuple[str, str]]]:
        """The same rows, as stretches of text and the SGR sequence of each."""
        lines = self._screen.lines[: len(self.live_rows())]
        return [[(text, sgr_sequence(pen)) for text, pen in line.runs()] for line in lines]

    def retire(self, reason: str) -> None:
        """Keep what the program left on screen, and start afresh for its replacement."""
        if self._screen.alternate:
            self._history.extend(texts(self._screen.main))
        self._history.extend(self.live_rows())
        self._screen.restart(reason)
        self._framer = Framer()

    def repaint(self) -> bytes:
        """Bring a real terminal of this size to where the next bytes from the PTY expect it."""
        return repaint(self._screen) + self._framer.pending()
