"""The reaper: remembers the daemon's launches, and ends them if the daemon goes first.

Standard input is the control pipe. "+ MARKER PID" registers a keeper, "- MARKER" forgets a
launch, and the end of input means that the daemon is gone.
"""

import contextlib
import signal
import sys

import psutil

from reaper.sweep import GRACE_SECONDS, end_launches


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    launches: dict[str, set[psutil.Process]] = {}
    for line in sys.stdin:
        match line.split():
            case ["+", marker, pid]:
                keepers = launches.setdefault(marker, set())
                with contextlib.suppress(psutil.NoSuchProcess):
                    keepers.add(psutil.Process(int(pid)))
            case ["-", marker]:
                launches.pop(marker, None)
    if launches:
        end_launches(set().union(*launches.values()), launches, GRACE_SECONDS / 2)


main()
