"""A Session's terminal: reads its PTY, keeps what it showed, and types into it."""

import contextlib
import os
import termios
from collections.abc import Callable, Iterator

import trio

from dlgt.changes import Changes
from dlgt.core.rows import StableRows
from dlgt.terminal.emulator import Emulator
from dlgt.terminal.notices import Notice, Reply
from dlgt.terminal.raw import RawRing

_READ_BYTES = 4096
# More than the kernel buffers for a PTY, so one catch-up sees all that was written before it.
_CATCH_UP_READS = 32


class Terminal:
    """It lasts as long as the Session, across the programs that run on it."""

    def __init__(self, history: StableRows, on_rows: Callable[[], None]) -> None:
        self.screen = Emulator(24, 120, history)
        self.raw = RawRing()
        self.changes = Changes()
        self.last_output_at = 0.0
        # While a person is attached, their terminal answers the program's queries.
        self.attached = False
        self.history = history
        self._on_rows = on_rows
        self._on_notice: Callable[[Notice], None] = lambda notice: None
        self._fd: int | None = None
        self._on_keys: Callable[[bytes], None] | None = None
        self._keyboard = trio.Lock()

    def restore(self, live: list[str], raw_end: int) -> None:
        """Show again what was stored."""
        self.screen.feed("\r\n".join(live).encode(errors="replace"))
        self.raw.end = raw_end

    @contextlib.contextmanager
    def hosted(self, on_keys: Callable[[bytes], None]) -> Iterator[None]:
        """Be the terminal of a Harness that has no PTY, and draws with `write`."""
        if self.raw.end:
            self.screen.retire("restart")
        self._on_keys = on_keys
        try:
            yield
        finally:
            self._on_keys = None

    def text(self) -> str:
        """What is on the screen, without blank rows, for an error message."""
        return "\n".join(row for row in self.screen.live_rows() if row)

    def resize(self, rows: int, cols: int) -> None:
        self.screen.resize(rows, cols)
        if self._fd is not None:
            termios.tcsetwinsize(self._fd, (rows, cols))

    async def show(
        self,
        fd: int,
        on_notice: Callable[[Notice], None],
        task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Be the terminal of the program on that PTY until its output ends."""
        if self.raw.end:
            self.screen.retire("restart")
        self._fd, self._on_notice = fd, on_notice
        self.resize(self.screen.rows, self.screen.cols)  # it may have changed since the fork
        task_status.started()
        try:
            while self._fd is not None:
                await trio.lowlevel.wait_readable(fd)
                self._read()
        finally:
            self._fd = None

    def catch_up(self) -> None:
        """Take in what has been written so far, to order it before news from another channel."""
        for _ in range(_CATCH_UP_READS):
            if not self._read():
                return

    def _read(self) -> bool:
        if (fd := self._fd) is None:
            return False
        try:
            data = os.read(fd, _READ_BYTES)
        except BlockingIOError:
            return False
        except OSError:  # how Linux reports the end of a PTY's output
            data = b""
        if not data:
            self._fd = None
            return False
        self.write(data)
        return True

    def write(self, data: bytes) -> None:
        self.last_output_at = trio.current_time()
        self.raw.append(data)
        rows_before = self.history.next_id
        for notice in self.screen.feed(data):
            if not isinstance(notice, Reply):
                self._on_notice(notice)
            elif self._fd is not None and not self.attached:
                with contextlib.suppress(OSError):  # a program that does not read gets no answers
                    os.write(self._fd, notice.data)
        if self.history.next_id != rows_before:
            self._on_rows()
        self.changes.notify()

    async def type(self, keys: bytes) -> None:
        """Send keys to the program. With no program, they go nowhere."""
        async with self._keyboard:
            if self._on_keys:
                self._on_keys(keys)
            while keys and (fd := self._fd) is not None:
                try:
                    keys = keys[os.write(fd, keys) :]
                except BlockingIOError:
                    await trio.lowlevel.wait_writable(fd)
                except OSError:
                    return
