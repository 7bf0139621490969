"""`list`, `show`, `cancel`, `sleep` and `stop`."""

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.routing import survey
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError


def list_sessions(invocation: Invocation, output: Output) -> None:
    wanted: dict[str, object] = {
        "all": invocation.has("--all"),
        "limit": invocation.number("--limit"),
    }
    wanted |= {"name": invocation.text("--name"), "state": invocation.text("--state")}
    if not invocation.has("--all-versions"):
        relay(invocation, output, "session.list", **wanted)
        return
    paths, unreachable = Paths.from_environment(), []
    sessions: list[dict[str, object]] = []
    for version, path in paths.sockets_by_version().items():
        runtime = {"runtime_version": version, "runtime_socket": path}
        try:
            if listed := survey(paths, path, "session.list", wanted):
                known = {session["id"] for session in sessions}  # every daemon has the ended ones
                sessions += [s | runtime for s in listed["sessions"] if s["id"] not in known]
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
        invocation,
        output,
        "session.cancel",
        session=invocation.argument(),
        timeout_ms=timeout_ms,
        queued=invocation.has("--queued"),
    )


def sleep(invocation: Invocation, output: Output) -> None:
    relay(invocation, output, "session.sleep", session=invocation.argument())


def stop(invocation: Invocation, output: Output) -> None:
    force = invocation.has("--force")
    relay(invocation, output, "session.stop", session=invocation.argument(), force=force)
