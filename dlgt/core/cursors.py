"""Positions: the small numbers that stand for how much of a scope a caller has seen."""

from collections import OrderedDict

from attrs import frozen

from dlgt.protocol.errors import DlgtError

ALL = 0  # the scope of `fetch --all`; any other scope is a Session's record key
_PER_SESSION, _FOR_ALL, _IN_TOTAL = 64, 256, 4096


@frozen(kw_only=True)
class Marks:
    """The watermarks behind one position."""

    event: int = 0  # the last event delivered
    result: int = 0  # the last result delivered whole
    partial_result: int = 0  # a result that was delivered in part
    result_offset: int = 0  # bytes delivered of that result
    row: int = 0  # the next stable row
    row_offset: int = 0  # bytes delivered of that row
    epoch: int = 0
    listed: int | None = None  # while `--all` is still listing Sessions, the last one done
    listed_result: int = 0  # and the newest result that the listing may show
    has_more: bool = False  # the page that ended here said so, and the next one must not wait


class Cursors:
    """Positions come from grants, so that no two daemons ever give out the same one."""

    def __init__(self) -> None:
        self.unused: dict[int, range] = {}
        self._marks: OrderedDict[tuple[int, int], Marks] = OrderedDict()

    def upcoming(self, scope: int) -> int | None:
        return next(iter(self.unused.get(scope, ())), None)

    def grant(self, scope: int, positions: range) -> None:
        left = self.unused.get(scope)
        adjoins = left is not None and left.stop == positions.start
        self.unused[scope] = range(left.start, positions.stop) if left and adjoins else positions

    def mint(self, scope: int, marks: Marks) -> int:
        position, self.unused[scope] = self.unused[scope][0], self.unused[scope][1:]
        self._marks[scope, position] = marks
        self._marks.pop((scope, position - (_FOR_ALL if scope == ALL else _PER_SESSION)), None)
        if len(self._marks) > _IN_TOTAL:
            self._marks.popitem(last=False)
        return position

    def holds(self, scope: int, position: int) -> bool:
        return (scope, position) in self._marks

    def marks(self, scope: int, position: int) -> Marks:
        if not self.holds(scope, position):
            message = f"position {position} was never given out or is no longer held"
            raise DlgtError("CURSOR_EXPIRED", message, hint="fetch without --cursor")
        return self._marks[scope, position]
