"""`list`, `show`, `cancel` and `stop`."""

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.connection import connect_if_running
from dlgt.paths import Paths


def list_sessions(invocation: Invocation, output: Output) -> None:
    ended_too = invocation.has("--all")
    if not invocation.has("--all-versions"):
        relay(invocation, output, "session.list", all=ended_too)
        return
    sessions = []
    for version, path in Paths.from_environment().sockets_by_version().items():
        if connection := connect_if_running(path):
            listed = connection.call("session.list", {"all": ended_too})["sessions"]
            sessions += [s | {"runtime_version": version, "runtime_socket": path} for s in listed]
    output.succeed({"sessions": sessions})


def show(invocation: Invocation, output: Output) -> None:
    relay(invocation, output, "session.read", session=invocation.argument())


def cancel(invocation: Invocation, output: Output) -> None:
    timeout_ms = invocation.milliseconds("--timeout")
    relay(
        invocation, output, "session.cancel", session=invocation.argument(), timeout_ms=timeout_ms
    )


def stop(invocation: Invocation, output: Output) -> None:
    force = invocation.has("--force")
    relay(invocation, output, "session.stop", session=invocation.argument(), force=force)
