"""`server`."""

import os

from dlgt import __version__
from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.connection import connect_if_running
from dlgt.client.startup import start_lock, stop_daemon
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError, invalid
lazy from dlgt.daemon.main import run_daemon


def server(invocation: Invocation, output: Output) -> None:
    paths = Paths.from_environment()
    if invocation.has("--grace") and invocation.argument() != "stop":
        raise invalid("--grace goes only with stop")
    match invocation.argument(), invocation.has("--foreground"):
        case "stop", False:
            described = stop_daemon(paths, invocation.milliseconds("--grace"))
            output.succeed({"stopped": described is not None, **(described or {})})
        case "stop", True:
            raise invalid("--foreground does not go with stop")
        case _, False:
            relay(invocation, output, "server.read")
        case _, True:
            _run_here(paths, output)


def _run_here(paths: Paths, output: Output) -> None:
    with start_lock(paths) as lock:
        if connect_if_running(paths.socket):
            raise invalid("a daemon is already running", hint="dlgt server stop")

        def on_ready() -> None:
            lock.close()
            output.succeed({"pid": os.getpid(), "version": __version__, "socket": paths.socket})

        try:
            run_daemon(paths, on_ready)
        except OSError as error:
            raise DlgtError("RPC_UNAVAILABLE", f"the daemon did not start: {error}") from None
