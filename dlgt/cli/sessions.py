"""`list`, `show`, `cancel` and `stop`."""

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.routing import survey
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError


def list_sessions(invocation: Invocation, output: Output) -> None:
    ended_too = invocation.has("--all")
    if not invocation.has("--all-versions"):
        relay(invocation, output, "session.list", all=ended_too)
        return
    paths, sessions, unreachable = Paths.from_environment(), [], []
    for version, path in paths.sockets_by_version().items():
        runtime = {"runtime_version": version, "runtime_socket": path}
        try:
            if listed := survey(paths, path, "session.list", {"all": ended_too}):
                sessions += [session | runtime for session in listed["sessions"]]
        except DlgtError as error:
            if path == paths.socket:
                raise
            unreachable.append(runtime | {"error": error.fields()})
    output.succeed({"sessions": sessions} | ({"unreachable": unreachable} if unreachable else {}))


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
