"""Serving one client: each line is a call, and calls are answered in order."""

import contextlib
import logging
import socket
import sqlite3

import trio

import dlgt
from dlgt.daemon import lineage
from dlgt.daemon.lines import Lines
from dlgt.daemon.methods.table import METHODS, Method, Style
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.supervisor import first_leaf
from dlgt.protocol.envelope import parse_call
from dlgt.protocol.errors import DlgtError, invalid, nearest
from dlgt.protocol.wire import structure

_OUR_FAULTS = (sqlite3.ProgrammingError, sqlite3.IntegrityError)
_log = logging.getLogger(__name__)


async def serve_connection(runtime: Runtime, connection: socket.socket) -> None:
    lines = Lines(connection)
    try:
        with connection, contextlib.suppress(ConnectionError):
            while await _serve_call(runtime, lines):
                await trio.lowlevel.checkpoint()
    finally:
        runtime.connections -= 1
        runtime.sessions.changes.notify()


async def _serve_call(runtime: Runtime, lines: Lines) -> bool:
    """Answer the next line, and say whether the connection can take another."""
    call_id = None
    try:
        if (line := await lines.receive()) is None:
            return False
        if not line.strip():
            return True
        call_id, name, params = parse_call(line)
        if name not in METHODS:
            raise invalid(f"unknown method {name[:80]!r}{nearest(name[:80], list(METHODS))}")
        return await _call(runtime, lines, METHODS[name], call_id, params)
    except Exception as problem:
        error = first_leaf(problem)
        if isinstance(error, ConnectionError):
            return False
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, _OUR_FAULTS):
            error = runtime.store.refusal(error)
        if not isinstance(error, DlgtError):
            _log.error("call.fault", exc_info=error)
            error = DlgtError("INTERNAL", f"a fault in dlgt ({type(error).__name__}); see its log")
        await lines.send({"id": call_id, "error": error.fields()})
        return True


async def _call(
    runtime: Runtime, lines: Lines, method: Method, call_id: object, params: object
) -> bool:
    request: object = structure(params, method.params)
    await runtime.recover()
    if method.access is not lineage.Access.ANYONE or lineage.names_a_relative(request):
        lineage.CALLER.set(lineage.identify_caller(runtime.sessions, lines.peer))
        request = lineage.authorize(runtime.sessions, method.access, request)
    if method.style is Style.DUPLEX:
        await method.handler(runtime, request, lines, call_id)
        return False
    if method.style is Style.ANSWER:
        await lines.send(_reply(runtime, call_id, await method.handler(runtime, request)))
        return True

    async def cancel_on_hang_up() -> None:
        await lines.until_hung_up()
        tasks.cancel_scope.cancel()

    answered = False
    async with trio.open_nursery() as tasks:
        tasks.start_soon(cancel_on_hang_up)
        if method.style is Style.WAIT:
            await lines.send(_reply(runtime, call_id, await method.handler(runtime, request)))
            answered = True
        else:
            async with contextlib.aclosing(method.handler(runtime, request)) as stream:
                await lines.send(_reply(runtime, call_id, await anext(stream)))
                async for item in stream:
                    await lines.send(item)
                    await trio.lowlevel.checkpoint()
        tasks.cancel_scope.cancel()
    return answered


def _reply(runtime: Runtime, call_id: object, result: object) -> dict[str, object]:
    """A notice goes first, so that the client can tell a plain reply by how it starts."""
    reply = {"id": call_id, "result": result}
    if runtime.latest_version is None:
        return reply
    notice = {
        "code": "UPDATE_AVAILABLE",
        "current_version": dlgt.__version__,
        "latest_version": runtime.latest_version,
        "command": "dlgt update",
    }
    return {"info": notice, **reply}
