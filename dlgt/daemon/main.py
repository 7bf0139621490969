"""Starting the daemon: its lock, its socket, and telling the caller how that went."""

import contextlib
import fcntl
import gc
import os
import shutil
import signal
import socket
import stat
from collections.abc import Callable
from functools import partial

import trio

from dlgt.daemon.admission import raise_descriptor_limit
from dlgt.daemon.log import start_log
from dlgt.daemon.own_code import keep_own_code
from dlgt.daemon.peers import any_alive
from dlgt.daemon.server import serve
from dlgt.paths import Paths, at_socket_path
from dlgt.store.schema import open_current
from dlgt.store.store import Store

_PREDECESSOR_SECONDS = 10  # for one that is still stopping its Sessions


def run_daemon(paths: Paths, on_ready: Callable[[], None]) -> None:
    """The caller holds the start lock until `on_ready`."""
    os.chdir("/")
    _take_lock(paths.daemon_lock)
    shutil.rmtree(paths.launches, ignore_errors=True)
    os.makedirs(paths.launches, exist_ok=True)
    start_log(paths.log)
    raise_descriptor_limit()
    keep_own_code()
    store = Store(paths.store, open_current(paths.store, partial(any_alive, paths)))
    listener = _listen(paths.socket)
    # What was imported stays for good, so the collector need not keep walking it.
    gc.freeze()
    # Seldom, or a burst of Sessions spends a sixth of its time there; but then more deeply, since
    # an ended Session is a cycle that has already survived once.
    gc.set_threshold(20_000, 1, 2)
    gc.enable()
    trio.run(serve, paths, store, listener, on_ready)


def _take_lock(path: str) -> None:
    """It is never released: the lock is how others know that this process is alive."""
    lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def give_up(*_: object) -> None:
        holder = os.pread(lock, 32, 0).decode().strip()
        raise TimeoutError(f"the daemon with pid {holder} is running without its socket; end it")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_PREDECESSOR_SECONDS)
    fcntl.flock(lock, fcntl.LOCK_EX)
    signal.alarm(0)
    os.ftruncate(lock, 0)
    os.write(lock, b"%d\n" % os.getpid())


def _listen(path: str) -> socket.socket:
    with contextlib.suppress(FileNotFoundError):
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise FileExistsError(f"{path} exists and is not a socket")
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    at_socket_path(path, listener.bind)
    os.chmod(path, 0o600)  # nobody can connect before `listen`
    listener.listen(socket.SOMAXCONN)
    return listener
