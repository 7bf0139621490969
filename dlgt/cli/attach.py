"""`attach`."""

import base64
import contextlib
import json
import os
import select
import signal
import socket
import termios
import tty
from collections.abc import Iterator

from dlgt.cli.calls import ask
from dlgt.cli.detach_key import DetachKey
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.connection import Connection, result_of
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.limits import MAX_COLS, MAX_ROWS
from dlgt.terminal.modes import RESTORE

_KEYBOARD, _SCREEN = 0, 1
_SIGNALS = (signal.SIGWINCH, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_ENDINGS = {"detached": "detached from", "stolen": "another terminal has taken over"}


def attach(invocation: Invocation, output: Output) -> None:
    address, steal = invocation.argument(), invocation.has("--steal")
    if not (os.isatty(_KEYBOARD) and os.isatty(_SCREEN)):
        message = "attach needs a terminal on standard input and output"
        raise DlgtError("ATTACH_REQUIRES_TTY", message, hint=f"dlgt fetch {address}")
    connection, reply = ask(invocation, "session.attach", session=address, steal=steal, **_size())
    alias = result_of(json.loads(reply))["session"]["alias"]
    signals = _catch_signals()
    with _raw_terminal(output):
        ending = _converse(connection, output, signals)
    said = f"{_ENDINGS[ending]} {alias}" if ending in _ENDINGS else f"{alias} is {ending}"
    output.write(f"[{said}]\n".encode())


def _size() -> dict[str, int]:
    cols, rows = os.get_terminal_size(_SCREEN)
    return {"rows": min(max(rows or 24, 2), MAX_ROWS), "cols": min(max(cols or 80, 2), MAX_COLS)}


def _catch_signals() -> int:
    """Returns a descriptor that gives the number of each signal as a byte."""
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end)
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    return read_end


@contextlib.contextmanager
def _raw_terminal(output: Output) -> Iterator[None]:
    settings = termios.tcgetattr(_KEYBOARD)
    tty.setraw(_KEYBOARD, termios.TCSANOW)
    try:
        yield
    finally:
        with contextlib.suppress(OSError, termios.error):  # the terminal may be what has gone
            output.write(RESTORE + b"\x1b[999B\r\n")
            termios.tcsetattr(_KEYBOARD, termios.TCSAFLUSH, settings)


def _converse(connection: Connection, output: Output, signals: int) -> str:
    """Pass keys one way and output the other, until the daemon says that the lease has ended."""
    detach_key = DetachKey()
    sources = [connection.socket.fileno(), _KEYBOARD, signals]
    while True:
        ready = sources[:1] if connection.has_line() else select.select(sources, [], [])[0]
        if sources[0] in ready:
            message = json.loads(connection.receive_line())
            if "end" in message:
                return str(message["end"])
            output.write(base64.b64decode(message["data"]))
        leaving = False
        with contextlib.suppress(DlgtError):  # the daemon's last line says why it is not listening
            if signals in ready:
                leaving = set(os.read(signals, 64)) != {signal.SIGWINCH}
                if not leaving:
                    connection.send(_size())
            if _KEYBOARD in ready:
                typed = _read_keys()
                connection.send({"keys": base64.b64encode(detach_key.filter(typed)).decode()})
                leaving = leaving or detach_key.pressed or not typed
        if leaving:
            connection.socket.shutdown(socket.SHUT_WR)
            del sources[1:]


def _read_keys() -> bytes:
    try:
        return os.read(_KEYBOARD, 65536)
    except OSError:  # the terminal has been closed
        return b""
