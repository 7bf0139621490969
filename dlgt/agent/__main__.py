"""`python -m dlgt.agent HOME`: serve ACP on standard input and output, until the input ends."""

import contextlib
import gc
import os
import resource
import sys
from pathlib import Path

import trio

from dlgt.agent.clients import MAX_CALLS, Clients
from dlgt.agent.history import History
from dlgt.agent.server import Server
from dlgt.protocol.errors import DlgtError


def _allow_connections() -> int:
    """Raise the limit on open files, and say how many model calls fit within it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MAX_CALLS if hard == resource.RLIM_INFINITY else min(2 * MAX_CALLS, hard)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        soft = wanted
    return soft // 2


def main(home: Path) -> None:
    try:
        history = History(home)
    except DlgtError as error:
        sys.exit(error.message)
    output = os.dup(1)
    os.dup2(2, 1)  # nothing that a library prints can reach the daemon as a message
    # With the default, a burst of turns spends much of its time in the collector.
    gc.set_threshold(20_000)
    trio.run(Server(0, output, history, Clients(_allow_connections())).run)


main(Path(sys.argv[1]))
