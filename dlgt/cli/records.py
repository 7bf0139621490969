"""`turns`, `stats`, `rm` and `prune`."""

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation


def turns(invocation: Invocation, output: Output) -> None:
    page = {name: invocation.number(f"--{name}") for name in ("after", "limit")}
    newest = invocation.has("--newest")
    relay(invocation, output, "turn.list", session=invocation.argument(), newest=newest, **page)


def stats(invocation: Invocation, output: Output) -> None:
    since_ms = invocation.milliseconds("--since")
    relay(invocation, output, "stats.read", by=invocation.text("--by"), since_ms=since_ms)


def remove(invocation: Invocation, output: Output) -> None:
    relay(invocation, output, "session.remove", session=invocation.argument())


def prune(invocation: Invocation, output: Output) -> None:
    relay(
        invocation,
        output,
        "session.prune",
        session=invocation.argument(),
        keep_turns=invocation.number("--keep-turns"),
        older_than_ms=invocation.milliseconds("--older-than"),
        dry_run=invocation.has("--dry-run"),
    )
