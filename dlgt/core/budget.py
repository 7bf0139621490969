"""Counting the bytes of a reply as it is put together."""

from bisect import bisect_right
from collections.abc import Callable

from dlgt.protocol.wire import encode


class Budget:
    def __init__(self, max_bytes: int) -> None:
        self.left = max_bytes

    def spend(self, item: object) -> bool:
        """Pay for one more item of a list, if there is room for it and its comma."""
        cost = len(encode(item)) + 1
        if cost > self.left:
            return False
        self.left -= cost
        return True

    def close(self) -> None:
        """Something did not fit, so nothing that matters less may take its place."""
        self.left = min(self.left, 0)

    def spend_on_text(self, wrapper: object, read: Callable[[int], bytes]) -> str | None:
        """Pay for `wrapper`, which holds an empty string, and for as much text as then fits.

        `read` gives up to so many of its bytes. It is cut between characters; None is no progress.
        """
        room = self.left - len(encode(wrapper)) - 1
        if room < 0:
            return None
        text = read(room).decode(errors="ignore")
        if _escaped_size(text) > room:
            fitting = bisect_right(range(len(text)), room, key=lambda n: _escaped_size(text[:n]))
            text = text[: fitting - 1]
        if not text and read(1):
            return None
        self.left = room - _escaped_size(text)
        return text


def _escaped_size(text: str) -> int:
    return len(encode(text)) - len('""')
