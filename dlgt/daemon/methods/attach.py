"""`session.attach`: one person's terminal joined to a Session's PTY.

After the reply, the client sends `{"keys": base64}` or `{"rows", "cols"}` and detaches by ending
its side. The daemon sends `{"data": base64}`, then `{"end": reason}` once the lease is free.
"""

import base64
import contextlib
import json

import trio

from dlgt.core.lifecycle import refusal
from dlgt.daemon.launching import wake
from dlgt.daemon.lines import Lines
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Shown, State
from dlgt.protocol.requests import Attach, TerminalSize
from dlgt.protocol.wire import structure
from dlgt.terminal.modes import RESTORE

_ATTACHABLE = (State.IDLE, State.BUSY, State.BLOCKED, State.CANCELING)
_MAX_BEHIND_BYTES = 256 * 1024
_REPLAYED_ROWS = 1000
_TYPING_SECONDS = 2


async def attach(runtime: Runtime, request: Attach, lines: Lines, call_id: object) -> None:
    session = runtime.sessions.find(request.session)
    with session.inbox.expecting():
        await wake(runtime, session)
    if session.state not in _ATTACHABLE:
        raise session.about(refusal(session.state))
    if session.lease and not request.steal:
        message = "another terminal is attached"
        raise session.about(DlgtError("ALREADY_ATTACHED", message, hint="take over with --steal"))
    if session.lease:
        session.lease.cancel()
    lease = trio.CancelScope()
    session.lend(lease)
    try:
        session.terminal.resize(request.rows, request.cols)
        await lines.send(
            {"id": call_id, "result": Shown(session.snapshot(), None, session.execution_seq)}
        )
        with lease:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(_show, session, lines)
                tasks.start_soon(_type, session, lines, lease)
                await session.changes.until(lambda: session.state not in _ATTACHABLE)
                lease.cancel()
    finally:
        if not (stolen := session.lease is not lease):
            session.lend(None)
    ending = "stolen" if stolen else "detached" if session.state in _ATTACHABLE else session.state
    with trio.move_on_after(_TYPING_SECONDS):
        await lines.send({"end": ending})


async def _show(session: Session, lines: Lines) -> None:
    """It reads from the raw ring, so a client that falls behind is repainted and stalls nothing."""
    terminal, rows = session.terminal, session.rows
    earlier = rows.read(max(rows.first_id, rows.next_id - _REPLAYED_ROWS), _REPLAYED_ROWS)
    # The blank lines push the person's own screen, and the earlier rows, into their scrollback.
    data = (
        "\r\n".join([*earlier, *[""] * terminal.screen.rows]).encode() + terminal.screen.repaint()
    )
    while True:
        shown = terminal.raw.end
        await lines.send({"data": base64.b64encode(data).decode()})
        await terminal.changes.until(lambda: terminal.raw.end > shown)  # noqa: B023
        if terminal.raw.end - shown > _MAX_BEHIND_BYTES:
            data = RESTORE + terminal.screen.repaint()
        else:
            data = terminal.raw.read(shown, _MAX_BEHIND_BYTES)


async def _type(session: Session, lines: Lines, lease: trio.CancelScope) -> None:
    with contextlib.suppress(ValueError, TypeError, DlgtError):  # a garbled client is detached
        while (line := await lines.receive()) is not None:
            if "keys" in (message := json.loads(line)):
                with trio.move_on_after(_TYPING_SECONDS):  # a program that has hung reads no keys
                    await session.terminal.type(base64.b64decode(message["keys"]))
            else:
                size = structure(message, TerminalSize)
                session.terminal.resize(size.rows, size.cols)
    lease.cancel()
