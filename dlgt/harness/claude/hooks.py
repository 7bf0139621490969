"""The two ways by which Claude Code's hooks reach the daemon: HTTP on loopback, and a FIFO."""

import contextlib
import hmac
import json
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

import h11
import trio

from dlgt.harness.claude.reports import Hook

HookHandler = Callable[[Hook], Awaitable[dict[str, object]]]

_MAX_BODY_BYTES = 64 * 1024 * 1024
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


async def answer_hooks(secret: str, handle: HookHandler, stream: trio.SocketStream) -> None:
    """Serve one connection. Any local user can open one, so nothing is read without the secret."""
    connection = h11.Connection(h11.SERVER)
    with contextlib.suppress(h11.ProtocolError, trio.BrokenResourceError):
        while (hook := await _receive(connection, stream, secret)) is not None:
            if (answer := await _unless_hung_up(stream, handle, hook)) is None:
                return
            body = json.dumps(answer).encode()
            headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body)))]
            reply = connection.send(h11.Response(status_code=200, headers=headers))
            reply += connection.send(h11.Data(data=body)) + connection.send(h11.EndOfMessage())
            await stream.send_all(reply)
            connection.start_next_cycle()


async def _unless_hung_up(
    stream: trio.SocketStream, handle: HookHandler, hook: Hook
) -> dict[str, object] | None:
    if hook.event != "PermissionRequest":  # the only one that is held open
        return await handle(hook)

    async def cancel_on_hang_up() -> None:
        await trio.lowlevel.wait_readable(stream.socket)
        tasks.cancel_scope.cancel()

    answer = None
    async with trio.open_nursery() as tasks:
        tasks.start_soon(cancel_on_hang_up)
        answer = await handle(hook)
        tasks.cancel_scope.cancel()
    return answer


async def _receive(
    connection: h11.Connection, stream: trio.SocketStream, secret: str
) -> Hook | None:
    body = bytearray()
    while len(body) <= _MAX_BODY_BYTES:
        match connection.next_event():
            case h11.NEED_DATA:
                connection.receive_data(await stream.receive_some())
            case h11.Request(headers=headers):
                given = dict(headers).get(b"authorization", b"")
                if not hmac.compare_digest(given, secret.encode()):
                    break
            case h11.Data(data=data):
                body += data
            case h11.EndOfMessage():
                return _parse(body)
            case _:
                break
    return None


async def read_fifo(
    path: Path, handle: HookHandler, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
) -> None:
    """Each writer sends one line, short enough to be written whole."""
    os.mkfifo(path, 0o600)
    # Open for writing too, so that it never reads as ended between writers.
    async with trio.lowlevel.FdStream(os.open(path, os.O_RDWR)) as fifo:
        task_status.started()
        pending = b""
        async for data in fifo:
            *lines, pending = (pending[-65536:] + data).split(b"\n")
            for line in lines:
                if hook := _parse(line):
                    await handle(hook)


def _parse(payload: bytes | bytearray) -> Hook | None:
    try:
        return Hook.parse(json.loads(payload))
    except _MALFORMED:
        return None
