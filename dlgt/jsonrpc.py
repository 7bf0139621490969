"""One end of a JSON-RPC connection over pipes, with a message on each line."""

import itertools
import json
import os
import re
from collections.abc import Callable
from typing import Any

import trio
from attrs import field, frozen

from dlgt.changes import Changes

Json = dict[str, Any]

METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32601, -32602, -32603
MAX_LINE_BYTES = 64 * 1024 * 1024
_READ_BYTES = 64 * 1024
_DRAINED_BYTES = 1024 * 1024
_MAX_UNSENT_BYTES = 256 * 1024 * 1024
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


class RpcError(Exception):
    """An error reply."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.data = data


class PeerFault(Exception):
    """The other end has broken the protocol. The message says what it did."""


@frozen
class Incoming:
    """A request, or with no `id` a notification."""

    method: str
    params: Json = field(repr=False)
    id: int | str | None = None


Reply = Json | RpcError


class Peer:
    """Messages and replies go to their callbacks in the order of their arrival.

    Sending never waits, so a message cannot be torn or overtaken. Whoever sends a lot awaits
    `drain`. With `mend_text`, half a surrogate pair, which UTF-8 cannot hold, arrives as `?`.
    """

    def __init__(
        self,
        read_fd: int,
        write_fd: int,
        on_message: Callable[[Incoming], None],
        *,
        mend_text: bool = False,
    ) -> None:
        os.set_blocking(read_fd, False)
        os.set_blocking(write_fd, False)
        self._read_fd = read_fd
        self._write_fd = write_fd
        self._on_message = on_message
        self._mend_text = mend_text
        self._ids = itertools.count(1)
        self._awaited: dict[int, Callable[[Reply], None]] = {}
        self._unsent = bytearray()
        self._backlog = Changes()
        self._can_send = True

    async def run(self) -> None:
        """Serve until the other end's output ends. Calls that still wait are never answered."""
        try:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self._send_backlog)
                fault = await self._receive()
                tasks.cancel_scope.cancel()
        finally:
            self._stop_sending()
        if fault:
            raise fault

    def request(self, method: str, params: Json, on_reply: Callable[[Reply], None]) -> int:
        call_id = next(self._ids)
        self._awaited[call_id] = on_reply
        self._send({"id": call_id, "method": method, "params": params})
        return call_id

    def forget(self, call_id: int) -> None:
        self._awaited.pop(call_id, None)

    async def call(self, method: str, params: Json) -> Json:
        replies: list[Reply] = []
        answered = trio.Event()

        def on_reply(reply: Reply) -> None:
            replies.append(reply)
            answered.set()

        await self.drain()
        call_id = self.request(method, params, on_reply)
        try:
            await answered.wait()
        finally:
            self.forget(call_id)
        if isinstance(replies[0], RpcError):
            raise replies[0]
        return replies[0]

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    def reply(self, request: Incoming, reply: Reply) -> None:
        if isinstance(reply, RpcError):
            data = {} if reply.data is None else {"data": reply.data}
            error = {"code": reply.code, "message": reply.message, **data}
            self._send({"id": request.id, "error": error})
        else:
            self._send({"id": request.id, "result": reply})

    async def drain(self) -> None:
        """Wait until little is left to send. It does not yield if that is so already."""
        if len(self._unsent) > _DRAINED_BYTES:
            await self._backlog.until(lambda: len(self._unsent) <= _DRAINED_BYTES)

    def _send(self, message: Json) -> None:
        if not self._can_send:
            return
        was_empty = not self._unsent
        self._unsent += json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode()
        self._unsent += b"\n"
        if was_empty:
            self._write_some()
        if self._unsent:
            self._backlog.notify()

    def _write_some(self) -> None:
        try:
            del self._unsent[: os.write(self._write_fd, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._stop_sending()

    def _stop_sending(self) -> None:
        self._can_send = False
        self._unsent.clear()
        self._backlog.notify()

    async def _send_backlog(self) -> None:
        while await self._backlog.until(lambda: self._unsent):
            await trio.lowlevel.wait_writable(self._write_fd)
            self._write_some()
            self._backlog.notify()

    async def _receive(self) -> PeerFault | None:
        pending = bytearray()
        while True:
            await trio.lowlevel.wait_readable(self._read_fd)
            try:
                data = os.read(self._read_fd, _READ_BYTES)
            except BlockingIOError:
                continue
            except ConnectionError:
                data = b""
            first, *later = (data or b"\n").split(b"\n")
            pending += first
            for start_of_next in later:
                if pending.strip() and not self._take(pending):
                    shown = pending[:200].decode(errors="replace")
                    return PeerFault(f"printed something that is not JSON-RPC: {shown!r}")
                pending = bytearray(start_of_next)
            if len(pending) > MAX_LINE_BYTES:
                return PeerFault(f"printed a line of more than {MAX_LINE_BYTES // 2**20} MiB")
            if len(self._unsent) > _MAX_UNSENT_BYTES:
                return PeerFault("goes on asking, and does not read the replies")
            if not data:
                return None

    def _take(self, line: bytearray) -> bool:
        """Pass on one message, and say whether it was one."""
        try:
            message = json.loads(line.decode(errors="replace"), parse_constant=lambda name: None)
            if self._mend_text and _SURROGATE.search(line):
                mended = json.dumps(message, ensure_ascii=False).encode(errors="replace")
                message = json.loads(mended)
        except ValueError, RecursionError:
            return False
        match message:
            case {"method": str(method)} if isinstance(message.get("id"), int | str | None):
                self._on_message(
                    Incoming(method, _object(message.get("params")), message.get("id"))
                )
            case {"id": call_id, "error": {"code": int(code)} as error}:
                reason = str(error.get("message", ""))
                self._settle(call_id, RpcError(code, reason, error.get("data")))
            case {"id": call_id, "result": result}:
                self._settle(call_id, _object(result))
            case _:
                return False
        return True

    def _settle(self, call_id: object, reply: Reply) -> None:
        if isinstance(call_id, int) and (on_reply := self._awaited.pop(call_id, None)):
            on_reply(reply)


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
