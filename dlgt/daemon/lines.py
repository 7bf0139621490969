"""One client's socket, as lines of JSON."""

import socket

import trio

from dlgt.process.peer import Peer
from dlgt.protocol.errors import invalid
from dlgt.protocol.limits import MAX_LINE_BYTES
from dlgt.protocol.wire import encode

_READ_BYTES = 256 * 1024
_HANG_UP_CHECK_SECONDS = 5


class Lines:
    """Reads and writes that need not wait do not yield.

    A trio stream would give every Session's PTY reader a turn at each step of a short call.
    """

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.peer = Peer(connection)
        self._socket = connection
        self._received = bytearray()
        self._unsent = memoryview(b"")

    async def receive(self) -> bytes | None:
        """The next line, or None at the end. One that is too long is skipped, and raises."""
        searched, is_too_long = 0, False
        while (end := self._received.find(b"\n", searched)) < 0:
            if len(self._received) > MAX_LINE_BYTES:
                self._received.clear()
                is_too_long = True
            searched = len(self._received)
            if not (data := await self._receive_some()):
                end = searched
                if not (end or is_too_long):
                    return None
                break
            self._received += data
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        if is_too_long or end > MAX_LINE_BYTES:
            raise invalid(f"the request line is longer than {MAX_LINE_BYTES // 2**20} MiB")
        return line

    async def _receive_some(self) -> bytes:
        while True:
            try:
                return self._socket.recv(_READ_BYTES)
            except BlockingIOError:
                await trio.lowlevel.wait_readable(self._socket)

    async def send(self, message: object) -> None:
        """If it is cancelled midway, the next call finishes the line first."""
        self._unsent = memoryview(b"".join((self._unsent, encode(message), b"\n")))
        while self._unsent:
            try:
                self._unsent = self._unsent[self._socket.send(self._unsent) :]
            except BlockingIOError:
                await trio.lowlevel.wait_writable(self._socket)

    async def until_hung_up(self) -> None:
        """A client that has only ended its own side, or has sent more, still wants its reply."""
        await trio.lowlevel.wait_readable(self._socket)
        while True:
            try:
                self._socket.send(b"")
            except ConnectionError:
                return
            except BlockingIOError:
                pass
            # Such a socket stays readable, and trio cannot wait for a hang-up alone.
            await trio.sleep(_HANG_UP_CHECK_SECONDS)
