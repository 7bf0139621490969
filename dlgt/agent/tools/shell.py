"""`shell` and `wait`."""

from attrs import frozen

from dlgt.agent.tools.tool import Tool, ToolError, argument
lazy from dlgt.agent.turn import Turn

# Linux takes no longer argument.
MAX_COMMAND_BYTES = 128 * 1024 - 1
_MAX_WAIT_SECONDS = 86_400
# A quick command still ends in the foreground when a steer arrives.
_STEER_GRACE_SECONDS = 0.25


@frozen
class Shell(Tool):
    description = (
        "Run a bash command in the working directory, with no input. Returns the end of its "
        "output. A command that takes long moves to the background, and returns a handle."
    )
    kind = "execute"
    is_concurrent = True

    command: str = argument("Each command gets a new shell")
    background: bool = argument("Return a handle at once, as for a server", False)

    def summary(self, turn: Turn) -> str:
        return self.command

    async def run(self, turn: Turn) -> str:
        if "\0" in self.command or len(self.command.encode()) > MAX_COMMAND_BYTES:
            raise ToolError("a command cannot hold NUL, or be 128 KiB or longer")
        session, options = turn.session, turn.session.settings.options
        command = await session.commands.start(self.command, options.tool_output_bytes)
        if not self.background:
            seconds = options.background_after_seconds
            await session.changes.until(lambda: command.report or turn.is_steered, seconds)
            if turn.is_steered:
                await session.changes.until(lambda: command.report, _STEER_GRACE_SECONDS)
        described = await session.commands.describe(command)
        if command.has_failed:
            raise ToolError(described)
        return described


@frozen
class Wait(Tool):
    description = "Wait for background commands, and return their output."
    is_concurrent = True

    handles: tuple[str, ...] = argument("From `shell`")
    any: bool = argument("Return when the first has ended", False)
    seconds: int = argument("The longest wait; 0 only looks", 600)
    kill: bool = argument("End them first", False)

    def summary(self, turn: Turn) -> str:
        return " ".join(self.handles)

    async def run(self, turn: Turn) -> str:
        if not self.handles or not 0 <= self.seconds <= _MAX_WAIT_SECONDS:
            raise ToolError(f"give at least one handle, and 0 to {_MAX_WAIT_SECONDS} seconds")
        session, enough = turn.session, any if self.any else all
        commands = [session.commands.find(handle) for handle in dict.fromkeys(self.handles)]
        for command in commands if self.kill else ():
            await session.commands.kill(command)
        await session.changes.until(
            lambda: turn.is_steered or enough(command.report for command in commands), self.seconds
        )
        reports = [f"{c.handle}:\n{await session.commands.describe(c)}" for c in commands]
        return "\n\n".join(reports)
