"""Reading at once, and writing in order: whatever is waiting goes into one commit."""

import contextlib
import logging
import sqlite3
from collections.abc import Callable
from typing import Any

import trio
from attrs import define

from dlgt.changes import Changes
from dlgt.protocol.errors import DlgtError
from dlgt.store.schema import connect, unavailable

_LONGEST_PAUSE_SECONDS = 1.0
_TRY_AGAIN = "dlgt doctor checks it; if it is locked or its disk is full, try again afterwards"
_log = logging.getLogger(__name__)


@define
class _Write:
    work: Callable[[sqlite3.Connection], Any]
    then: Callable[[Any], object] | None
    # Set when somebody waits to hear. Such a write is refused if it fails; others are retried.
    settled: trio.Event | None = None
    value: Any = None
    error: Exception | None = None

    @property
    def is_awaited(self) -> bool:
        return self.settled is not None


class Store:
    def __init__(self, path: str, writer: sqlite3.Connection) -> None:
        self.path = path
        # For short reads on the trio thread. In WAL mode no writer holds them up.
        self.db = connect(path)
        self.is_failing = False
        self._damage: sqlite3.Error | None = None
        self._writer = writer
        self._waiting: list[_Write] = []
        self._changes = Changes()
        self._own_thread = trio.CapacityLimiter(1)

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def write[T](
        self, work: Callable[[sqlite3.Connection], T], then: Callable[[T], object] | None = None
    ) -> None:
        """Record what has happened, however long it takes. `then` runs once it is durable."""
        self._waiting.append(_Write(work, then))
        self._changes.notify()

    async def commit[T](
        self, work: Callable[[sqlite3.Connection], T], then: Callable[[T], object] | None = None
    ) -> T:
        """Make it durable after all earlier writes, or raise and leave no trace of it."""
        settled = trio.Event()
        self._waiting.append(write := _Write(work, then, settled))
        self._changes.notify()
        with trio.CancelScope(shield=True):
            await settled.wait()
        if write.error:
            raise write.error
        value: T = write.value
        return value

    async def flush(self) -> None:
        await self.commit(lambda db: None)

    async def read_aside[T](self, work: Callable[[sqlite3.Connection], T]) -> T:
        """For a read that may be long."""

        def read() -> T:
            with contextlib.closing(connect(self.path)) as db:
                return work(db)

        return await trio.to_thread.run_sync(read)

    def refusal(self, fault: sqlite3.Error) -> DlgtError:
        """Once damage has been met, nothing more is written: it could only make it worse."""
        if type(fault) is sqlite3.DatabaseError:
            self._damage = fault
        return unavailable(self.path, fault, hint=_TRY_AGAIN)

    async def run(self) -> None:
        pause = 0.0
        while True:
            await self._changes.until(lambda: self._waiting)
            batch = self._waiting[:]
            self._settle(batch, await self._attempt(batch))
            if not self.is_failing:
                pause = 0.0
            else:
                # Nothing tells us when a disk has room again, but new work is worth a try at once.
                pause = min(pause * 2 or 0.05, _LONGEST_PAUSE_SECONDS)
                await self._changes.until(lambda: any(w.is_awaited for w in self._waiting), pause)

    async def _attempt(self, batch: list[_Write]) -> sqlite3.Error | None:
        return await trio.to_thread.run_sync(self._transact, batch, limiter=self._own_thread)

    def _transact(self, batch: list[_Write]) -> sqlite3.Error | None:
        if self._damage:
            return self._damage
        for write in batch:
            write.error = None
        try:
            while not self._commit_unless_one_fails(batch):
                pass
        except sqlite3.Error as fault:
            return fault
        return None

    def _commit_unless_one_fails(self, batch: list[_Write]) -> bool:
        """One that fails by its own fault is marked, and the others start again without it.

        That is rare, and a savepoint for each would copy every page that it changes.
        """
        with self._writer as db:
            db.execute("BEGIN IMMEDIATE")
            for write in (write for write in batch if not write.error):
                try:
                    write.value = write.work(db)
                except Exception as error:
                    if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
                        raise
                    write.error = error
                    db.rollback()
                    return False
        return True

    def _settle(self, batch: list[_Write], fault: sqlite3.Error | None) -> None:
        self._waiting[: len(batch)] = [write for write in batch if fault and not write.is_awaited]
        if fault and not self.is_failing:
            _log.error("store.failed", extra={"cause": str(fault)})
        elif self.is_failing and not fault:
            _log.info("store.resumed", extra={"writes": len(batch)})
        self.is_failing = fault is not None
        for write in batch:
            if fault:
                write.error = self.refusal(fault)
            elif write.error and not isinstance(write.error, DlgtError):
                _log.error("store.fault", exc_info=write.error)
            elif write.then and not write.error:
                try:
                    write.then(write.value)
                except Exception as error:  # one Session's fault must not stop every other's writes
                    _log.error("store.fault", exc_info=error)
                    write.error = error
            if write.settled is not None:
                write.settled.set()

    def close(self) -> None:
        self.db.close()
        self._writer.close()
