"""A Codex app-server, and JSON-RPC to it over a WebSocket on a Unix socket."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, wrap_client_stream

import dlgt
from dlgt.changes import Changes
from dlgt.harness.codex.launch import codex_command
from dlgt.harness.interface import HarnessError, Workplace
from dlgt.process.tree import Program
from dlgt.process.watch import watch_directory

Message = dict[str, Any]

_MAX_MESSAGE_BYTES = 256 * 1024 * 1024
_LOG_TAIL_BYTES = 1500
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
# Streams that only the TUI needs. A client that falls behind on them is disconnected.
_UNWANTED = [
    "item/agentMessage/delta",
    "item/plan/delta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "item/commandExecution/outputDelta",
    "item/fileChange/outputDelta",
    "item/fileChange/patchUpdated",
    "turn/diff/updated",
    "account/rateLimits/updated",
    "thread/readState/changed",
    "warning",
]


class CallError(HarnessError):
    """The app-server refused a call."""


class AppServer:
    def __init__(self, workplace: Workplace, cwd: Path, on_message: Callable[[Message], None]):
        self.program: Program
        # Codex makes this a link to a socket with a short path, so its own length is no matter.
        self._link = workplace.directory / "app-server.sock"
        self._workplace = workplace
        self._cwd = cwd
        self._on_message = on_message
        self._socket: Path | None = None
        self._websocket: WebSocketConnection
        self._ids = itertools.count(1)
        self._replies: dict[int, Message | None] = {}
        self._changes = Changes()
        self._log = b""

    @property
    def endpoint(self) -> str:
        return f"unix://{self._socket}"

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        """Start the server and serve the connection. Raises `HarnessError` when either ends."""
        arguments = ["app-server", "--listen", f"unix://{self._link}"]
        command = codex_command(self._workplace, self._cwd, arguments)
        async with trio.open_nursery() as tasks:
            self.program = await self._workplace.processes.start_piped(command)
            tasks.start_soon(self._keep_log)
            tasks.start_soon(self._fail_on_exit)
            async with await self._connect() as stream:
                self._websocket = await wrap_client_stream(
                    tasks,
                    stream,
                    "localhost",
                    "/",
                    max_message_size=_MAX_MESSAGE_BYTES,
                    receive_buffer_size=None,
                )
                tasks.start_soon(self._initialize, task_status)
                await self._receive()
            await trio.sleep(0.2)  # if it has exited, `_fail_on_exit` is about to say how
            raise HarnessError("the Codex app-server closed its connection")

    async def _initialize(self, task_status: trio.TaskStatus[None]) -> None:
        await self.call(
            "initialize",
            clientInfo={"name": "dlgt", "version": dlgt.__version__},
            capabilities={"experimentalApi": True, "optOutNotificationMethods": _UNWANTED},
        )
        await self._send({"method": "initialized"})
        task_status.started()

    async def _connect(self) -> trio.SocketStream:
        with watch_directory(self._link.parent) as changed:
            while True:
                with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                    self._socket = self._link.resolve(strict=True)
                    return await trio.open_unix_socket(self._socket)
                await changed()

    def _read_log(self) -> bool:
        try:
            data = os.read(self.program.fd, 65536)
        except BlockingIOError:
            return True
        self._log = (self._log + data)[-_LOG_TAIL_BYTES:]
        return bool(data)

    async def _keep_log(self) -> None:
        while self._read_log():
            await trio.lowlevel.wait_readable(self.program.fd)

    async def _fail_on_exit(self) -> None:
        how = await self.program.wait()
        self._read_log()
        log = _COLOUR.sub(b"", self._log).decode(errors="replace").strip()
        raise HarnessError(f"the Codex app-server {how}" + (f":\n{log}" if log else ""))

    async def _receive(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                message = json.loads(await self._websocket.get_message())
                # Its own requests have ids too, from its own counter. Replies have no method.
                if "method" in message:
                    self._on_message(message)
                elif message.get("id") in self._replies:
                    self._replies[message["id"]] = message
                    self._changes.notify()

    async def _send(self, message: Message) -> None:
        # Shielded, since half a frame would ruin the connection. `run` reports a closed one.
        with trio.move_on_after(10, shield=True), contextlib.suppress(ConnectionClosed):
            await self._websocket.send_message(json.dumps(message, ensure_ascii=False))

    async def reply(self, request_id: object, result: Message) -> None:
        await self._send({"id": request_id, "result": result})

    async def call(self, method: str, **params: object) -> Message:
        call_id = next(self._ids)
        self._replies[call_id] = None
        try:
            await self._send({"id": call_id, "method": method, "params": params})
            await self._changes.until(lambda: self._replies[call_id])
        finally:
            reply = self._replies.pop(call_id) or {}
        if "error" in reply:
            raise CallError(f"Codex refused {method}: {reply['error'].get('message')}")
        result: Message = reply["result"]
        return result

    def remove_socket(self) -> None:
        """A server that was killed leaves its socket in the system's temporary folder."""
        if self._socket:
            self._socket.unlink(missing_ok=True)
