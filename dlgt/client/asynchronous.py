"""`dlgt.AsyncClient`."""

import contextlib
import json
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, Self

import anyio
import anyio.lowlevel
import anyio.to_thread

from dlgt.client.calls import Call, raising_families
from dlgt.client.codec import line_of
from dlgt.client.connection import Connection, Unheard, result_of
from dlgt.client.methods import Methods
from dlgt.client.routing import connect_to_owner, named_owner, names_an_owner
from dlgt.protocol.errors import DlgtError


class AsyncClient(Methods):
    """Under trio or asyncio. Cancelling a call ends its wait, and never work that was accepted."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    async def _perform[R](self, call: Call[R]) -> R:
        with raising_families():
            connection, reply = await self._exchange(call)
            self._pool.put(connection)
            return call.read_reply(reply)

    @contextlib.asynccontextmanager
    async def _subscribe[R](self, call: Call[R]) -> AsyncIterator[AsyncIterator[R]]:
        with raising_families():
            connection, reply = await self._exchange(call)
        with contextlib.closing(connection):
            with raising_families():
                result_of(json.loads(reply))
            yield _Items(call, connection)

    async def _exchange(self, call: Call[Any]) -> tuple[Connection, bytes]:
        """`routing.deliver`, without blocking."""
        params = call.params(self._paths)
        line = line_of({"id": 1, "method": call.method, "params": params})
        connect = partial(connect_to_owner, self._paths, call.method, params, self._spawn)

        async def attempt(idle: Connection | None) -> tuple[Connection, bytes]:
            if idle is None or len(self._paths.sockets_by_version()) > 1:
                idle = await _in_thread(partial(connect, idle))
            reply = await _ask(idle, line)
            if names_an_owner(reply) and (other := await _in_thread(partial(named_owner, reply))):
                idle.close()
                return other, await _ask(other, line)
            return idle, reply

        await anyio.lowlevel.checkpoint()  # a call that is already cancelled sends nothing
        try:
            return await attempt(self._pool.take())
        except Unheard:
            return await attempt(None)


class _Items[R]:
    """Not a generator, which a `break` would leave for the garbage collector to close."""

    def __init__(self, call: Call[R], connection: Connection) -> None:
        self._call = call
        self._connection = connection
        self._last: R | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> R:
        await anyio.lowlevel.checkpoint()
        with raising_families():
            try:
                line = await _receive_line(self._connection)
            except DlgtError:
                if self._call.may_end_after(self._last):
                    raise StopAsyncIteration from None
                raise
            self._last = self._call.read_item(line)
        return self._last


async def _in_thread[R](connect: Callable[[], R]) -> R:
    """Connecting may ask other daemons, or start one."""
    return await anyio.to_thread.run_sync(connect, abandon_on_cancel=True)


async def _ask(connection: Connection, line: bytes) -> bytes:
    try:
        connection.socket.setblocking(False)
        unsent = memoryview(line)
        while unsent:
            try:
                unsent = unsent[connection.socket.send(unsent) :]
            except BlockingIOError:
                await anyio.wait_writable(connection.socket)
            except ConnectionError:
                raise Unheard from None
        return await _receive_line(connection)
    except BaseException:
        connection.close()  # which is also how the daemon learns to stop waiting
        raise


async def _receive_line(connection: Connection) -> bytes:
    while not connection.has_line():
        await anyio.wait_readable(connection.socket)
        with contextlib.suppress(BlockingIOError):
            connection.receive_more()
    return connection.receive_line()
