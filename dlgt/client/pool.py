"""Connections between calls. Each call has one to itself, so none waits for another."""

import os
import threading

from dlgt.client.connection import Connection

_MAX_IDLE = 8


class Pool:
    def __init__(self, path: str) -> None:
        self._path = path
        self._idle: list[Connection] = []
        self._lock = threading.Lock()
        self._pid = os.getpid()

    def take(self) -> Connection | None:
        if self._pid != os.getpid():  # after a fork, these are the parent's
            self._pid, self._lock = os.getpid(), threading.Lock()
            self.clear()
        with self._lock:
            return self._idle.pop() if self._idle else None

    def put(self, connection: Connection) -> None:
        with self._lock:
            if connection.path == self._path and len(self._idle) < _MAX_IDLE:
                self._idle.append(connection)
                return
        connection.close()

    def clear(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()
