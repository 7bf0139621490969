"""The screen's part of one page of `fetch`."""

from attrs import evolve

from dlgt.core.budget import Budget
from dlgt.core.cursors import Marks
from dlgt.core.rows import StableRows
from dlgt.protocol.replies import Fragment, Screen

MAX_LIVE_ROWS = 40


class ScreenPage:
    def __init__(self, rows: StableRows, marks: Marks, budget: Budget) -> None:
        self.row, self.row_offset = marks.row, marks.row_offset
        self._rows = rows
        self._budget = budget
        self._reset = marks.epoch != rows.epoch
        self._stable: list[str] = []
        self._before: Fragment | None = None
        self._after: Fragment | None = None
        self._live: list[str] = []
        self._live_truncated = False

    def render(self) -> Screen:
        return Screen(
            epoch=self._rows.epoch,
            reset=self._reset,
            reset_reason=self._rows.reset_reason if self._reset else None,
            fragment_before=self._before,
            stable=self._stable,
            fragment_after=self._after,
            live=self._live,
            live_truncated=self._live_truncated,
        )

    def add_stable(self, max_rows: int) -> bool:
        """Add the rows that fit, and say whether that was all of them."""
        for text in self._rows.read(self.row, max_rows):
            if self.row_offset:
                self._before = self._fragment(text)
                if not (self._before and self._before.complete):
                    break
            elif self._budget.spend(text):
                self._stable.append(text)
            else:
                self._after = self._fragment(text)
                break
            self.row, self.row_offset = self.row + 1, 0
        return self.row == self._rows.next_id

    def _fragment(self, row: str) -> Fragment | None:
        body, empty = row.encode(), Fragment(self.row, self.row_offset, "", complete=False)
        rest = body[self.row_offset :]
        text = self._budget.spend_on_text({"fragment_before": empty}, lambda count: rest[:count])
        if not text:
            return None
        self.row_offset += len(text.encode())
        return evolve(empty, text=text, complete=self.row_offset == len(body))

    def add_live(self, rows: list[str]) -> None:
        """Add the visible rows from the bottom up, since that is where a prompt or dialog is."""
        for text in reversed(rows[-MAX_LIVE_ROWS:]):
            if not self._budget.spend(text):
                break
            self._live.insert(0, text)
        self._live_truncated = len(self._live) < len(rows)
