"""From a command line to a call on the daemon."""

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.connection import Connection
from dlgt.client.routing import exchange
from dlgt.paths import Paths


def ask(invocation: Invocation, method: str, **params: object) -> tuple[Connection, bytes]:
    given = {name: value for name, value in params.items() if value is not None}
    return exchange(Paths.from_environment(), method, given, spawn=not invocation.has("--no-spawn"))


def relay(invocation: Invocation, output: Output, method: str, **params: object) -> None:
    output.relay(ask(invocation, method, **params)[1])
