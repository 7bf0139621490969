"""A Session's shell commands. The daemon runs them, as ACP terminals."""

import contextlib

import trio
from attrs import define, field

from dlgt.agent.link import Link
from dlgt.agent.tools.tool import ToolError
from dlgt.changes import Changes
from dlgt.jsonrpc import RpcError

MAX_COMMANDS = 32


@define(eq=False)
class Command:
    handle: str
    # Its output and how it ended, once it has.
    report: str | None = None
    has_failed: bool = False
    scope: trio.CancelScope = field(factory=trio.CancelScope)


class Commands:
    """Those that run, and those that have ended without the model being told."""

    def __init__(self, link: Link, tasks: trio.Nursery, changes: Changes) -> None:
        self._link = link
        self._tasks = tasks
        self._changes = changes
        self._held: dict[str, Command] = {}

    async def start(self, script: str, output_bytes: int) -> Command:
        if len(self._held) >= MAX_COMMANDS:
            if not (ended := [command for command in self._held.values() if command.report]):
                raise ToolError(f"{MAX_COMMANDS} commands are running; wait for one, or kill one")
            del self._held[ended[0].handle]
        created = await self._link.call(
            "terminal/create", command="bash", args=["-c", script], outputByteLimit=output_bytes
        )
        self._held[created["terminalId"]] = command = Command(created["terminalId"])
        self._tasks.start_soon(self._watch, command)
        return command

    def abandon(self) -> None:
        """The Session has closed, and the daemon will say no more of them."""
        for command in self._held.values():
            command.scope.cancel()

    async def _watch(self, command: Command) -> None:
        """It outlasts the turn, as the command may."""
        with command.scope:
            await self._collect(command)

    async def _collect(self, command: Command) -> None:
        try:
            ending = await self._link.call("terminal/wait_for_exit", terminalId=command.handle)
            output = await self._output(command)
            await self._link.call("terminal/release", terminalId=command.handle)
        except RpcError as error:
            command.report, command.has_failed = f"[The command was lost: {error}]", True
        else:
            code = ending.get("exitCode")
            how = f"killed by {ending.get('signal')}" if code is None else f"exit status {code}"
            command.has_failed = code != 0
            command.report = _ending_with(output, how) if code != 0 or not output else output
        self._changes.notify()

    async def _output(self, command: Command) -> str:
        read = await self._link.call("terminal/output", terminalId=command.handle)
        return f"{'[The start was left out.] ' * read['truncated']}{read['output']}"

    def find(self, handle: str) -> Command:
        if handle not in self._held:
            known = ", ".join(self._held) or "none"
            raise ToolError(f"there is no command {handle[:80]!r}; those to wait for are: {known}")
        return self._held[handle]

    async def kill(self, command: Command) -> None:
        with contextlib.suppress(RpcError):  # it has ended by itself
            await self._link.call("terminal/kill", terminalId=command.handle)

    async def describe(self, command: Command) -> str:
        """Its report, which is given once, or its output so far."""
        output = ""
        try:
            if not command.report:
                output = await self._output(command)
        except RpcError:  # it has just been released
            await self._changes.until(lambda: command.report)
        if command.report:
            self._held.pop(command.handle, None)
            return command.report
        return _ending_with(output, f"still running in the background as {command.handle}")


def _ending_with(output: str, remark: str) -> str:
    return f"{output.removesuffix(chr(10))}\n[{remark}]" if output else f"[{remark}]"
