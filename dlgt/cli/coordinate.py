"""`wait`, `approvals` and `answer`."""

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation


def wait(invocation: Invocation, output: Output) -> None:
    with output.reporting_status():
        relay(
            invocation,
            output,
            "session.wait",
            sessions=invocation.arguments,
            request_ids=invocation.all("--request-id"),
            any=invocation.has("--any"),
            timeout_ms=invocation.milliseconds("--timeout"),
        )


def approvals(invocation: Invocation, output: Output) -> None:
    full = invocation.has("--full")
    relay(invocation, output, "approval.list", session=invocation.argument(), full=full)


def answer(invocation: Invocation, output: Output) -> None:
    relay(
        invocation,
        output,
        "approval.answer",
        session=invocation.argument(),
        request=invocation.number("--request"),
        decision=invocation.argument(1),
        reason=invocation.text("--reason"),
        text=invocation.text("--text"),
    )
