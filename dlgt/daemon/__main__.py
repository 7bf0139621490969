"""`python -m dlgt.daemon HOME SOCKET`: what the client runs to start a daemon.

Standard input is the start lock, and standard output the client's pipe, which gets "ready" or the
reason for failing. Both are then let go.
"""

import contextlib
import gc
import json
import os
import sys

from dlgt.protocol.errors import DlgtError


def _report(message: str) -> None:
    with contextlib.suppress(BrokenPipeError):  # the caller has given up; the next one has not
        os.write(1, message.encode(errors="replace"))
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), 0)
        os.dup2(nowhere.fileno(), 1)


def main() -> None:
    if os.fork():  # so that it is not the child of a caller, who would have to collect it
        os._exit(0)
    gc.disable()
    try:
        from dlgt.daemon.main import run_daemon
        from dlgt.paths import Paths

        run_daemon(Paths(sys.argv[1], sys.argv[2]), lambda: _report("ready"))
    except DlgtError as error:
        _report(json.dumps(error.fields()))
        os._exit(1)
    except Exception as error:
        _report(f"{type(error).__name__}: {error}")
        raise
    os._exit(0)  # all is released; taking the interpreter apart would only delay the next daemon


main()
