"""`follow`, and `run --human`, which shows the same stream."""

import contextlib
import json
import os
import select
import sys
import time
from collections.abc import Iterator
from typing import Any

from dlgt.cli.calls import ask, relay
from dlgt.cli.observe import next_streamed_line
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.connection import Connection, follow_is_whole, result_of
from dlgt.protocol.errors import DlgtError
lazy from dlgt.cli.human import answering_commands, duration, say, summary_of

Item = dict[str, Any]

_NEVER = float("inf")
_SHOWN_LINES = 6


def follow(invocation: Invocation, output: Output) -> None:
    params = {
        "session": invocation.argument(),
        "all": invocation.has("--all"),
        "after": invocation.number("--after"),
    }
    connection, reply = ask(invocation, "session.follow", **params)
    result_of(json.loads(reply))
    view, last = _LiveView(output, names_sessions=invocation.has("--all")), None
    with output.reporting_status():
        try:
            for last in view.lines(connection, _NEVER):
                if output.is_human:
                    view.show(json.loads(last))
                else:
                    output.write(last)
        except DlgtError:
            if not follow_is_whole(params, json.loads(last)["type"] if last else None):
                raise


def run_live(invocation: Invocation, output: Output, params: dict[str, Any]) -> None:
    """What leads up to the answer goes to standard error. A replay of the call then gives that."""
    timeout_ms = params.pop("timeout_ms")
    deadline = _NEVER if timeout_ms is None else time.monotonic() + timeout_ms / 1000
    params["request_id"] = params["request_id"] or f"run-{os.urandom(12).hex()}"
    with output.reporting_status():
        receipt = result_of(
            json.loads(ask(invocation, "session.run", **params | {"detach": True})[1])
        )
        at = {"session": receipt["session"]["id"], "execution": receipt["execution_seq"]}
        view = _LiveView(output, is_aside=True)
        with contextlib.suppress(DlgtError):  # the replay says what has become of it
            connection, reply = ask(invocation, "session.follow", **at)
            result_of(json.loads(reply))
            for item in _before_the_answer(invocation, view.lines(connection, deadline)):
                view.show(item)
        view.clear()
        left_ms = None if timeout_ms is None else max(int((deadline - time.monotonic()) * 1000), 0)
        relay(invocation, output, "session.run", timeout_ms=left_ms, **params)


def _before_the_answer(invocation: Invocation, lines: Iterator[bytes]) -> Iterator[Item]:
    held: Item | None = None  # the last message is the answer
    for item in map(json.loads, lines):
        if item["type"] == "result" or (item["type"] == "blocked" and _waits(invocation, item)):
            return
        if held:
            yield held
        held = item if item["type"] == "message" else None
        if item["type"] not in ("message", "prompt"):
            yield item


def _waits(invocation: Invocation, item: Item) -> bool:
    reply = ask(invocation, "approval.list", session=item["session_id"])[1]
    return any(p["request"] == item["request"] for p in result_of(json.loads(reply))["approvals"])


class _LiveView:
    """Items as text, above a line that says what is going on and for how long."""

    def __init__(self, output: Output, *, names_sessions: bool = False, is_aside: bool = False):
        self._output = output
        self._names_sessions = names_sessions
        self._is_aside = is_aside
        self._has_line = output.is_human and sys.stderr.isatty()
        self._started = time.monotonic()
        self._doing = "working"

    def lines(self, connection: Connection, deadline: float) -> Iterator[bytes]:
        try:
            while (left := deadline - time.monotonic()) > 0:
                if not connection.has_line() and (self._has_line or deadline != _NEVER):
                    self._draw()
                    if not select.select([connection.socket], [], [], min(left, 1))[0]:
                        continue
                if (line := next_streamed_line(connection)) is None:
                    return
                yield line
        finally:
            self.clear()

    def _draw(self) -> None:
        took = duration((time.monotonic() - self._started) * 1000)
        self._write_line(f"\x1b[2K\r… {self._doing} · {took}\r")

    def clear(self) -> None:
        self._write_line("\x1b[2K\r")

    def _write_line(self, text: str) -> None:
        if self._has_line:
            sys.stderr.write(text)
            sys.stderr.flush()

    def show(self, item: Item) -> None:
        self.clear()
        self._doing = {"tool_call": "running a tool", "blocked": "blocked"}.get(
            item["type"], "working"
        )
        self._output.report_status("blocked" if item["type"] == "blocked" else "working")
        name = f"{item['session_id'][:15]}  " if self._names_sessions else ""
        for line in _lines_of(item):
            say(name + line, aside=self._is_aside)


def _lines_of(item: Item) -> list[str]:
    match item["type"]:
        case "prompt" | "steer":
            return [f"> {line}" for line in _first_lines(item["text"] or "…")]
        case "message":
            return str(item["text"]).split("\n")
        case "tool_call":
            first, *more = _first_lines(item["summary"])
            return [f"→ {item['name']}: {first}", *(f"  {line}" for line in more)]
        case "tool_result":
            mark = "!" if item["is_error"] else "│"
            return [f"  {mark} {line}" for line in _first_lines(item["output"]) if line]
        case "blocked":
            commands = answering_commands(item["session_id"], item["request"], item["kind"])
            asked = (f"? {line}" for line in item["summary"].split("\n"))
            return [*asked, *(f"  {command}" for command in commands)]
        case "result" if item["result"]:
            return [summary_of(item["result"])]
    return []


def _first_lines(text: str) -> list[str]:
    lines = [line[:500] for line in text.strip().split("\n")]
    more = len(lines) - _SHOWN_LINES
    return [*lines[:_SHOWN_LINES], f"… {more} more lines"] if more > 1 else lines
