"""An agent's process: its connection, the tail of its stderr, and how it ended."""

import os
import re

import trio

from dlgt.config.environment import hide_secrets
from dlgt.harness.acp.connection import Connection
from dlgt.harness.acp.messages import describe
from dlgt.harness.interface import HarnessError
from dlgt.jsonrpc import Json, PeerFault, RpcError
from dlgt.process.tree import Command, ProcessTree, Program

_KEPT_BYTES = 8192
_TAIL_CHARACTERS = 900
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# How far apart its exit and the end of its output may be.
_LAG_SECONDS = 0.5


class AgentProcess:
    def __init__(self, title: str, command: Command, processes: ProcessTree) -> None:
        self.program: Program
        self._title = title
        self._command = command
        self._processes = processes
        self._stderr = b""
        self._stderr_fd: int | None = None
        self._output_ended = trio.Event()

    async def run(
        self, client_capabilities: Json, task_status: trio.TaskStatus[Connection]
    ) -> None:
        """Start it, and give `started` its connection. Raises `HarnessError` when it ends."""
        self.program = await self._processes.start_piped(self._command, with_input=True)
        assert self.program.input_fd is not None and self.program.error_fd is not None
        self._stderr_fd = self.program.error_fd
        os.set_blocking(self._stderr_fd, False)
        connection = Connection(self.program.fd, self.program.input_fd)
        error = HarnessError(f"{self._title} was stopped")
        try:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self._keep_stderr)
                tasks.start_soon(self._serve, connection)
                tasks.start_soon(self._fail_on_exit)
                try:
                    await connection.initialize(client_capabilities)
                except RpcError as refusal:
                    raise self.failure(f"could not start: {describe(refusal)}") from None
                task_status.started(connection)
        except* HarnessError as errors:
            error = HarnessError(str(errors.exceptions[0]))
        finally:
            connection.lose(error)
            self._read_stderr()
            self._stderr_fd = None
        raise error

    def stderr_tail(self) -> str:
        self._read_stderr()
        text = _COLOUR.sub("", self._stderr.decode(errors="replace"))
        # Before it is cut, since part of a secret would not be recognised.
        return hide_secrets(text, dict(self._command.environment)).strip()[-_TAIL_CHARACTERS:]

    def failure(self, what: str) -> HarnessError:
        tail = self.stderr_tail()
        return HarnessError(f"{self._title} {what}" + (f"\nIts stderr:\n{tail}" if tail else ""))

    def _read_stderr(self) -> None:
        if self._stderr_fd is None:
            return
        try:
            data = os.read(self._stderr_fd, 65536)
        except BlockingIOError:
            return
        self._stderr = (self._stderr + data)[-_KEPT_BYTES:]
        if not data:
            self._stderr_fd = None

    async def _keep_stderr(self) -> None:
        while self._stderr_fd is not None:
            await trio.lowlevel.wait_readable(self._stderr_fd)
            self._read_stderr()

    async def _serve(self, connection: Connection) -> None:
        try:
            await connection.peer.run()
        except PeerFault as fault:
            raise self.failure(str(fault)) from None
        self._output_ended.set()
        await trio.sleep(_LAG_SECONDS)  # if it has exited, `_fail_on_exit` is about to say how
        raise self.failure("closed its output")

    async def _fail_on_exit(self) -> None:
        how = await self.program.wait()
        with trio.move_on_after(_LAG_SECONDS):  # its last words may be an answer
            await self._output_ended.wait()
        raise self.failure(how)
