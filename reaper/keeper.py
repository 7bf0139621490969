"""The parent of one program of a Session, and on Linux of every orphan that it leaves.

A process that clears its environment, takes a new session and forks twice has no link left to
whoever started it, unless an ancestor is a subreaper. The program cannot be that ancestor: it
would not collect the zombies, and its orphans would escape when it died. So this one is.

It is run as a script, with the program already forked and every signal blocked. It writes
"<pid> <exit code>" for each child to the descriptor in its first argument, and exits after the
last. Its second is the marker of its launch.
"""

import posix  # `os` alone would add a tenth to this process's memory
import sys


def main(reports: int) -> None:
    posix.closerange(0, reports)
    while True:
        try:
            pid, status = posix.wait()
        except ChildProcessError:
            return
        try:  # noqa: SIM105
            posix.write(reports, b"%d %d\n" % (pid, posix.waitstatus_to_exitcode(status)))
        except BrokenPipeError:
            pass  # the daemon has died; the reaper needs the tree to stay whole


if __name__ == "__main__":
    main(int(sys.argv[1]))
