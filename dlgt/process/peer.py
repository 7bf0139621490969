"""The process at the other end of a Unix socket."""

import contextlib
import socket
import struct
import sys
from collections.abc import Iterator

import psutil

_PEER_PID = (socket.SOL_SOCKET, socket.SO_PEERCRED) if sys.platform == "linux" else (0, 2)


class Peer:
    def __init__(self, connection: socket.socket) -> None:
        # 0 if it is outside our pid namespace, and so is no descendant of ours.
        self._pid: int = struct.unpack_from("i", connection.getsockopt(*_PEER_PID, 12))[0]
        # Taken now: a connection can outlive its maker, whose pid may then be another's.
        self._process: psutil.Process | None = None
        with contextlib.suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(self._pid) if self._pid else None

    def ancestry(self) -> Iterator[psutil.Process]:
        """It, and then its ancestors. Raises NoSuchProcess if the chain is broken."""
        if self._pid and not (self._process and self._process.is_running()):
            raise psutil.NoSuchProcess(self._pid)
        process = self._process
        while process:
            yield process
            process = psutil.Process(parent) if (parent := process.ppid()) > 1 else None
