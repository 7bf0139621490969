"""Carrying out the tool calls of one reply."""

from functools import cache

import trio

from dlgt.agent.approval import approve
from dlgt.agent.entries import Call, Json, Outcome, clip
from dlgt.agent.tools.memory import History, Note
from dlgt.agent.tools.shell import Shell, Wait
from dlgt.agent.tools.text_files import Edit, Read, Write
from dlgt.agent.tools.tool import Tool, ToolError
from dlgt.agent.wire.exchange import Fault
from dlgt.jsonrpc import RpcError
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.wire import structure
lazy from dlgt.agent.turn import Turn

_TOOLS: dict[str, type[Tool]] = {
    tool.__name__.lower(): tool for tool in (Shell, Read, Write, Edit, Wait, History, Note)
}
_AT_ONCE = 8
# Room for a tool's own remarks, beyond `tool_output_bytes`.
_REMARK_BYTES = 2048
_MAX_SHOWN_CHARACTERS = 1_000_000


@cache
def definitions(names: tuple[str, ...]) -> list[Json]:
    return [_TOOLS[name].definition() for name in names]


async def carry_out(turn: Turn, calls: tuple[Call, ...]) -> None:
    """Calls are approved one at a time, in order, and each gets an outcome."""
    free, fault = trio.Semaphore(_AT_ONCE), None

    async def run(call: Call, tool: Tool) -> None:
        try:
            await _conclude(turn, call, await tool.run(turn))
        except (ToolError, RpcError, OSError, ValueError) as error:
            await _conclude(turn, call, str(error), is_error=True)
        free.release()
        turn.session.changes.notify()

    async def until_none_runs() -> None:
        await turn.session.changes.until(lambda: free.value == _AT_ONCE)

    async with trio.open_nursery() as running:
        for call in calls:
            if call.name in _TOOLS and not _TOOLS[call.name].is_concurrent:
                await until_none_runs()
            try:
                tool = await _admit(turn, call)
            except ToolError as refusal:
                await _conclude(turn, call, str(refusal), is_error=True)
                continue
            except Fault as spent:  # kept out of the nursery, which would wrap it
                fault = spent
                break
            await free.acquire()
            running.start_soon(run, call, tool)
            if not tool.is_concurrent:
                await until_none_runs()
    if fault:
        raise fault


async def _admit(turn: Turn, call: Call) -> Tool:
    link, offered = turn.session.link, turn.session.settings.options.tools
    shown: Json = {"toolCallId": call.id, "name": call.name[:80], "title": call.name[:80]}
    try:
        if call.name not in offered:
            raise ValueError(f"there is no such tool; there are: {', '.join(offered) or 'none'}")
        if len(call.arguments) > _MAX_SHOWN_CHARACTERS:
            raise ValueError(f"the arguments are longer than {_MAX_SHOWN_CHARACTERS} characters")
        if (arguments := call.parsed()) is None:
            raise ValueError("the arguments are not a JSON object")
        tool = structure(arguments, _TOOLS[call.name]).resolved(turn)
        shown |= {"title": tool.summary(turn), "kind": tool.kind, "rawInput": arguments}
    except (DlgtError, ValueError) as problem:
        await link.update("tool_call", **shown)
        raise ToolError(f"{call.name[:80]}: {problem}") from None
    await link.update("tool_call", **shown)
    await approve(turn, call.name, shown)
    return tool


async def _conclude(turn: Turn, call: Call, output: str, is_error: bool = False) -> None:
    output = clip(output, turn.session.settings.options.tool_output_bytes + _REMARK_BYTES)
    await turn.record(Outcome(call.id, output, is_error))
    await turn.session.link.update(
        "tool_call_update",
        toolCallId=call.id,
        status="failed" if is_error else "completed",
        content=[{"type": "content", "content": {"type": "text", "text": output}}],
    )
