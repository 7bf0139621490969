"""Waiting for a condition on state that other tasks change."""

import contextlib
import math
from collections.abc import Callable

import trio

_NO_LIMIT = contextlib.nullcontext()


class Changes:
    """Whoever changes the state calls `notify`; waiters then look at it again."""

    __slots__ = ("_waiters", "count")

    def __init__(self) -> None:
        self.count = 0  # for a waiter whose condition costs too much to test each time
        self._waiters = trio.lowlevel.ParkingLot()

    def notify(self) -> None:
        self.count += 1
        if self._waiters:
            self._waiters.unpark_all()

    async def until(self, holds: Callable[[], object], seconds: float = math.inf) -> bool:
        """Wait until `holds()` is true or the time is up, and say whether it is true.

        Like trio's own waits, it always yields, so a loop around it cannot starve the daemon.
        That comes first, so the answer is still right when the caller gets it.
        """
        await trio.lowlevel.checkpoint()
        # Most waits have no limit, and a cancel scope costs more than all the rest of one.
        with _NO_LIMIT if seconds == math.inf else trio.move_on_after(seconds):
            while not holds():
                await self._waiters.park()
            return True
        return bool(holds())
