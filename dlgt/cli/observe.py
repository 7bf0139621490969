"""`fetch`, `events`, `scrollback` and `logs`."""

import sys
lazy import select
lazy from binascii import a2b_base64
lazy from collections.abc import Iterator

from dlgt.cli.calls import ask, relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.codec import parse
from dlgt.client.connection import Connection, result_of
from dlgt.protocol.errors import DlgtError, invalid

_ALL_RAW_BYTES = 8 * 1024 * 1024


def fetch(invocation: Invocation, output: Output) -> None:
    screen: int | None = None
    if invocation.has("--screen"):
        if invocation.has("--no-screen"):
            raise invalid("--screen and --no-screen contradict each other")
        screen = invocation.number("--screen") if invocation.text("--screen") else True
    relay(
        invocation,
        output,
        "session.fetch",
        session=invocation.argument(),
        all=invocation.has("--all"),
        cursor=invocation.text("--cursor"),
        wait_ms=invocation.milliseconds("--wait"),
        until=invocation.text("--until"),
        screen=False if invocation.has("--no-screen") else screen,
        max_bytes=invocation.number("--max-bytes"),
    )


def events(invocation: Invocation, output: Output) -> None:
    method = "event.subscribe" if invocation.has("--follow") else "event.read"
    after = invocation.number("--after")
    connection, reply = ask(invocation, method, session=invocation.argument(), after=after)
    if not invocation.has("--follow"):
        output.relay(reply, "events")
        return
    result_of(parse(reply))
    for line in lines_until_closed(connection):
        if output.is_human:
            output.print_document({"event": parse(line)})
        else:
            output.write(line)


def lines_until_closed(connection: Connection) -> Iterator[bytes]:
    try:
        while line := next_streamed_line(connection):
            yield line
    except DlgtError:
        return


def next_streamed_line(connection: Connection) -> bytes | None:
    """None once nobody reads our output any more. Raises when the daemon closes the stream."""
    if not connection.has_line():
        watched = select.poll()
        watched.register(connection.socket, select.POLLIN)
        watched.register(sys.stdout, 0)  # only its errors: `| head -1` need not wait for an event
        if sys.stdout.fileno() in dict(watched.poll()):
            return None
    return connection.receive_line()


def scrollback(invocation: Invocation, output: Output) -> None:
    lines, before = invocation.number("--lines"), invocation.text("--before")
    session = invocation.argument()
    relay(invocation, output, "scrollback.read", session=session, lines=lines, before=before)


def logs(invocation: Invocation, output: Output) -> None:
    session = invocation.argument()
    _, reply = ask(invocation, "transcript.read_raw", session=session, limit_bytes=_ALL_RAW_BYTES)
    if invocation.has("--json"):
        output.relay(reply)
    else:
        output.write(a2b_base64(result_of(parse(reply))["data_base64"]))
