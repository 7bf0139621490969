"""ACP's `terminal/*` methods: a Session's shell commands, run in its own process tree."""

import os
import secrets
from collections.abc import Callable

import trio
from attrs import define, field

from dlgt.jsonrpc import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, Incoming, Peer, RpcError
from dlgt.process.tree import Command, ProcessTree, Program
from dlgt.terminal.raw import RawRing

# Commands that run, or that have left something running.
MAX_TERMINALS = 128
# The most that a pipe can hold.
_READ_BYTES = 1024 * 1024
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


@define(eq=False)
class _Terminal:
    output: RawRing
    execution: int
    life: trio.CancelScope = field(factory=trio.CancelScope)
    is_gone: trio.Event = field(factory=trio.Event)
    status: dict[str, object] | None = None
    waiters: list[Incoming] = field(factory=list)


class Terminals:
    """What a command leaves behind, as with `server &`, lasts until a cancel or the launch ends."""

    def __init__(self, peer: Peer, processes: ProcessTree, tasks: trio.Nursery) -> None:
        self._peer = peer
        self._processes = processes
        self._tasks = tasks
        self._named: dict[str, _Terminal] = {}
        self.alive: set[_Terminal] = set()

    def serve(
        self, request: Incoming, execution: int, build: Callable[[list[str]], Command]
    ) -> None:
        try:
            if request.method == "terminal/create":
                self._create(request, execution, build)
            else:
                self._act_on(request)
        except RpcError as error:
            self._peer.reply(request, error)

    def _create(
        self, request: Incoming, execution: int, build: Callable[[list[str]], Command]
    ) -> None:
        if len(self.alive) >= MAX_TERMINALS:
            raise RpcError(INTERNAL_ERROR, f"{MAX_TERMINALS} commands have processes running")
        params = request.params
        terminal = _Terminal(RawRing(params["outputByteLimit"]), execution)
        command = build([params["command"], *params["args"]])
        self._named[name := f"cmd-{secrets.token_hex(3)}"] = terminal
        self.alive.add(terminal)
        self._tasks.start_soon(self._run, terminal, command)
        self._peer.reply(request, {"terminalId": name})

    def _act_on(self, request: Incoming) -> None:
        if not (terminal := self._named.get(request.params["terminalId"])):
            raise RpcError(INVALID_PARAMS, "there is no such terminal")
        match request.method:
            case "terminal/output":
                data = terminal.output.read(terminal.output.start, terminal.output.end)
                is_cut = terminal.output.start > 0
                text = data.lstrip(_CONTINUATION_BYTES * is_cut).decode(errors="replace")
                reply = {"output": text, "truncated": is_cut, "exitStatus": terminal.status}
                self._peer.reply(request, reply)
            case "terminal/wait_for_exit":
                terminal.waiters.append(request)
                self._tell_waiters(terminal)
            case "terminal/kill":
                terminal.life.cancel()
                self._peer.reply(request, {})
            case "terminal/release":
                del self._named[request.params["terminalId"]]
                if not terminal.status:
                    terminal.life.cancel()
                self._peer.reply(request, {})
            case _:
                raise RpcError(METHOD_NOT_FOUND, "Method not found")

    def _tell_waiters(self, terminal: _Terminal) -> None:
        while terminal.status and terminal.waiters:
            self._peer.reply(terminal.waiters.pop(), terminal.status)

    async def _run(self, terminal: _Terminal, command: Command) -> None:
        program = None
        try:
            with terminal.life:
                program = await self._processes.start_piped(command)
                await self._attend(terminal, program)
        except OSError as error:
            terminal.output.append(str(error).encode(errors="replace"))
            terminal.status = terminal.status or {"exitCode": 126}
        # If the launch is ending instead, its tree ends them all at once.
        if program:
            await self._processes.end(program)
        terminal.status = terminal.status or _status(None)
        self._tell_waiters(terminal)
        self.alive.remove(terminal)
        terminal.is_gone.set()

    async def _attend(self, terminal: _Terminal, program: Program) -> None:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(_keep_reading, program.fd, terminal.output)
            await program.wait()
            _read(program.fd, terminal.output)
            terminal.status = _status(program.returncode)
            self._tell_waiters(terminal)
            await program.until_deserted()
            tasks.cancel_scope.cancel()

    async def end_execution(self, execution: int) -> None:
        doomed = [terminal for terminal in self.alive if terminal.execution == execution]
        # The agent was canceled before it heard of these, and will never release them.
        unclaimed = {terminal for terminal in doomed if not (terminal.waiters or terminal.status)}
        self._named = {name: t for name, t in self._named.items() if t not in unclaimed}
        for terminal in doomed:
            terminal.life.cancel()
        for terminal in doomed:
            await terminal.is_gone.wait()


def _status(returncode: int | None) -> dict[str, object]:
    if returncode is None:
        return {"signal": "SIGKILL"}
    return {"exitCode": returncode} if returncode >= 0 else {"signal": f"signal {-returncode}"}


def _read(fd: int, output: RawRing) -> bool:
    """Says whether more may come."""
    try:
        output.append(data := os.read(fd, _READ_BYTES))
    except BlockingIOError:
        return True
    return bool(data)


async def _keep_reading(fd: int, output: RawRing) -> None:
    while _read(fd, output):
        await trio.lowlevel.wait_readable(fd)
