"""`models`, `profiles` and `harnesses`."""

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.config.environment import snapshot
from dlgt.protocol.errors import invalid
lazy from dlgt.config.profiles import describe, find_profile, list_profiles


def models(invocation: Invocation, output: Output) -> None:
    relay(
        invocation,
        output,
        "model.list",
        harness=invocation.text("--harness"),
        include_hidden=invocation.has("--include-hidden"),
        environment=snapshot(),
    )


def harnesses(invocation: Invocation, output: Output) -> None:
    relay(invocation, output, "harness.list", harness=invocation.argument())


def profiles(invocation: Invocation, output: Output) -> None:
    caller = invocation.text("--caller")
    match invocation.arguments:
        case [] | ["list"]:
            output.succeed(list_profiles(caller))
        case ["show", name]:
            output.succeed({"profile": describe(name, find_profile(name, caller))})
        case _:
            raise invalid("use `profiles list` or `profiles show NAME`")
