"""Finding the daemon of the worker that started this server.

Codex 0.177.4 gives an MCP server only a few variables, and DLGT_HOME is not one. A daemon with
another home would take the worker for a user, and let it do anything.
"""

import contextlib
import itertools
import os

import psutil

from dlgt.paths import Paths
from reaper.sweep import marker_of_keeper


def variables_of_owner() -> dict[str, str]:
    if os.environ.get("DLGT_HOME"):
        return {}
    for keeper, daemon in itertools.pairwise(psutil.Process().parents()):
        with contextlib.suppress(psutil.AccessDenied):
            if marker_of_keeper(keeper):
                return {"DLGT_HOME": _home_of(daemon)}
    return {}


def _home_of(daemon: psutil.Process) -> str:
    match daemon.cmdline():
        case [*_, "dlgt.daemon", str(home), _]:
            return home
    return Paths.from_environment(daemon.environ()).home  # `server --foreground`
