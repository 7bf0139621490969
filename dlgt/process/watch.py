"""Waiting for a child to create a file."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

import trio

_IN_MOVED_TO, _IN_CREATE = 0x80, 0x100
_LIBC = ctypes.CDLL(None)


@contextlib.contextmanager
def watch_directory(directory: Path) -> Iterator[Callable[[], Awaitable[None]]]:
    """Yields a function that waits until it is worth looking at the directory again.

    Without inotify, which has a small quota for each user, that is simply a moment later.
    """
    fd = _LIBC.inotify_init1(os.O_CLOEXEC) if sys.platform == "linux" else -1
    mask = _IN_CREATE | _IN_MOVED_TO
    watching = fd >= 0 and _LIBC.inotify_add_watch(fd, bytes(directory), mask) >= 0

    async def changed() -> None:
        if not watching:
            await trio.sleep(0.005)
            return
        with trio.move_on_after(0.25):  # a socket exists a moment before it is listened on
            await trio.lowlevel.wait_readable(fd)
            os.read(fd, 4096)

    try:
        yield changed
    finally:
        if fd >= 0:
            # Closing waits about 10 ms for the kernel.
            trio.lowlevel.start_thread_soon(lambda: os.close(fd), lambda outcome: None)
