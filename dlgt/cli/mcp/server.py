"""The server, on standard input and output."""

import os
import signal
from typing import Any

import jsonschema
import trio
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp_types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent, Tool

from dlgt import __version__
from dlgt.cli.mcp.handlers import Document, Handlers
from dlgt.cli.mcp.owner import variables_of_owner
from dlgt.cli.mcp.progress import Progress
from dlgt.cli.mcp.tools import describe_tools
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.asynchronous import AsyncClient
from dlgt.config.file import load_config
from dlgt.config.roster import specialists
from dlgt.protocol.errors import DlgtError, invalid, nearest
from dlgt.protocol.wire import encode

_INSTRUCTIONS = (
    "Delegate a task to another coding agent, such as Claude Code, Codex or Grok: for another"
    " vendor's review or opinion, or for work that can run beside yours. Check its answer as you"
    " would any claim."
)
_WAIT_MS = 50_000  # many clients give up on a call after a minute
_WAITING = ("delegate", "wait")


def serve(invocation: Invocation, output: Output) -> None:
    # The daemon has the work, and the SDK's thread would not leave its read of standard input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    wait_ms = invocation.milliseconds("--wait") or _WAIT_MS
    trio.run(_serve, invocation.text("--caller"), wait_ms / 1000, not invocation.has("--no-spawn"))


async def _serve(caller: str | None, seconds: float, spawn: bool) -> None:
    environment = {**os.environ, **variables_of_owner()}
    async with (
        AsyncClient(environment=environment, caller=caller, spawn=spawn) as client,
        stdio_server() as (reading, writing),
        trio.open_nursery() as tasks,
    ):
        tools = _Tools(Handlers(client, tasks, seconds), caller)
        server: Server[Any] = Server(
            "dlgt",
            version=__version__,
            instructions=_INSTRUCTIONS,
            on_list_tools=tools.describe,
            on_call_tool=tools.call,
        )
        await server.run(reading, writing, server.create_initialization_options())
        tasks.cancel_scope.cancel()


class _Tools:
    def __init__(self, handlers: Handlers, caller: str | None) -> None:
        self._handlers = handlers
        self._caller = caller
        self._tools = describe_tools(is_caller_known=caller is not None)
        self._validators = {
            tool.name: jsonschema.Draft202012Validator(tool.input_schema) for tool in self._tools
        }
        self._reported: dict[str, int] = {}

    async def describe(self, context: ServerRequestContext[Any], _: object) -> ListToolsResult:
        delegate, *others = self._tools
        return ListToolsResult(tools=[self._with_roster(delegate), *others])

    def _with_roster(self, tool: Tool) -> Tool:
        try:
            roster = specialists(load_config(), self._caller)
        except DlgtError as error:
            roster = f"None can be listed: {error.message}"
        added = f"\nThe profiles:\n{roster}" if roster else ""
        return tool.model_copy(update={"description": f"{tool.description}{added}"})

    async def call(
        self, context: ServerRequestContext[Any], params: CallToolRequestParams
    ) -> CallToolResult:
        try:
            arguments = self._checked(params.name, params.arguments or {})
            if params.name in _WAITING:
                is_wanted = (context.meta or {}).get("progress_token") is not None
                progress = Progress(context.session.report_progress, self._reported)
                arguments["progress"] = progress if is_wanted else None
            fields: Document = await getattr(self._handlers, params.name)(**arguments)
        except DlgtError as error:
            fields = {"error": error.fields()}
        document = {"ok": "error" not in fields, **fields}
        if steps := document.pop("next", None):
            document["next"] = " ".join(steps)
        text = TextContent(type="text", text=encode(document).decode())
        return CallToolResult(content=[text], is_error="error" in fields)

    def _checked(self, name: str, arguments: Document) -> Document:
        if name not in self._validators:
            raise invalid(f"unknown tool {name[:40]!r}{nearest(name[:40], list(self._validators))}")
        # Some models give every argument, and leave blank those that they do not mean.
        given = {key: value for key, value in arguments.items() if value not in (None, "")}
        for problem in self._validators[name].iter_errors(given):
            place = "".join(f"{step}: " for step in problem.path)
            raise invalid(place + problem.message[-300:])
        return given
