"""Starting and stopping the daemon."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import IO, Any

from dlgt.client.connection import Connection, Unheard, connect_if_running
from dlgt.config.environment import GIT_VARIABLES
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError

# The daemon keeps only what Python needs to find its code, and git to check for updates.
_KEPT_VARIABLES = (
    *("HOME", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *GIT_VARIABLES,
)


@contextlib.contextmanager
def start_lock(paths: Paths) -> Iterator[IO[bytes]]:
    """Whoever holds this is the only one to start or stop a daemon."""
    try:
        paths.create()
        lock = open(paths.start_lock, "ab")  # noqa: SIM115
    except OSError as error:
        hint = "from a sandbox, run `dlgt server start` outside of it first"
        message = f"cannot start a daemon: {error}"
        raise DlgtError("RPC_UNAVAILABLE", message, hint=hint) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


def start_daemon(paths: Paths) -> Connection:
    with start_lock(paths) as lock:
        if connection := connect_if_running(paths.socket):  # another caller was first
            return connection
        with open(paths.stderr, "wb") as stderr:
            report = subprocess.run(
                [sys.executable, "-P", "-m", "dlgt.daemon", paths.home, paths.socket],
                stdin=lock,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={k: v for k, v in paths.environment.items() if k in _KEPT_VARIABLES},
                cwd="/",
                start_new_session=True,
            ).stdout.decode(errors="replace")
        if report == "ready" and (connection := connect_if_running(paths.socket)):
            return connection
    if report.startswith("{"):
        raise DlgtError(**json.loads(report))
    message = f"the daemon did not start: {report or 'it exited'}"
    raise DlgtError("RPC_UNAVAILABLE", message, hint=f"see {paths.stderr}")


def stop_daemon(paths: Paths, grace_ms: int | None = None) -> dict[str, Any] | None:
    """Stop it and wait until it is gone. Returns its description, if one was running."""
    if not os.path.exists(paths.private):
        return None
    with start_lock(paths):
        if (connection := connect_if_running(paths.socket)) is None:
            return None
        described: dict[str, Any] | None = None
        with contextlib.closing(connection), contextlib.suppress(Unheard):  # it is exiting anyway
            described = connection.call("server.stop", {"grace_ms": grace_ms})
        with open(paths.daemon_lock, "rb") as alive:
            fcntl.flock(alive, fcntl.LOCK_SH)
    return described
