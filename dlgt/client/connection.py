"""A connection to a daemon."""

import _socket  # `socket` would add a fifth to the time of a whole command
lazy from collections.abc import Mapping
lazy from typing import Any

from dlgt.client.codec import line_of, parse
from dlgt.paths import Paths, at_socket_path
from dlgt.protocol.errors import DlgtError
lazy from dlgt.client.startup import start_daemon

_READ_BYTES = 256 * 1024


class Unheard(DlgtError):
    """The daemon went away without having read the request, so it is safe to send again."""

    def __init__(self) -> None:
        super().__init__("RPC_UNAVAILABLE", "the daemon has gone")


class Connection:
    def __init__(self, connected: _socket.socket, path: str = "") -> None:
        self.path = path
        self.socket = connected
        self._received = bytearray()

    def close(self) -> None:
        self.socket.close()

    def send(self, message: object) -> None:
        try:
            self.socket.sendall(line_of(message))
        except ConnectionError:
            raise Unheard from None

    def has_line(self) -> bool:
        return b"\n" in self._received

    def receive_line(self) -> bytes:
        """The next line, with its newline."""
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            self.receive_more()
        line = bytes(memoryview(self._received)[: end + 1])  # a slice would be a second copy
        del self._received[: end + 1]
        return line

    def receive_more(self) -> None:
        try:
            data = self.socket.recv(_READ_BYTES)
        except ConnectionResetError:
            raise Unheard from None
        except TimeoutError:
            raise DlgtError("RPC_UNAVAILABLE", "the daemon does not answer") from None
        if not data:
            hint = (
                "dlgt list --all shows what became of its Sessions;"
                " a retry with the same request id runs nothing twice"
            )
            raise DlgtError("RPC_UNAVAILABLE", "the daemon closed the connection", hint=hint)
        self._received += data

    def exchange(self, method: str, params: object, call_id: object = 1) -> bytes:
        self.send({"id": call_id, "method": method, "params": params})
        return self.receive_line()

    def call(self, method: str, params: dict[str, object]) -> Any:
        return result_of(parse(self.exchange(method, params)))


def result_of(reply: dict[str, Any]) -> Any:
    if "error" in reply:
        raise DlgtError(**reply["error"])
    return reply["result"]


def follow_is_whole(params: Mapping[str, object], last_type: str | None) -> bool:
    """A `session.follow` that ends anywhere else has been cut off."""
    if params["all"]:
        return False
    return last_type == "result" if last_type else bool(params["after"])


def connect_if_running(path: str, timeout: float | None = None) -> Connection | None:
    try:
        connection = Connection(_socket.socket(_socket.AF_UNIX), path)
        try:
            if timeout is not None:
                connection.socket.settimeout(timeout)
            at_socket_path(path, connection.socket.connect)
        except OSError:
            connection.close()
            raise
    except FileNotFoundError, ConnectionRefusedError:
        return None
    except PermissionError as error:
        hint = "in a sandbox, allow that Unix socket, run dlgt outside of it, or use `dlgt mcp`"
        message = f"not allowed to connect to {path} ({error.strerror})"
        raise DlgtError("RPC_UNAVAILABLE", message, hint=hint) from None
    except OSError as error:
        raise DlgtError("RPC_UNAVAILABLE", f"cannot connect to {path}: {error}") from None
    return connection


def connect(paths: Paths, *, spawn: bool = True) -> Connection:
    if connection := connect_if_running(paths.socket):
        return connection
    if not spawn:
        raise DlgtError("RPC_UNAVAILABLE", "no daemon is running", hint="dlgt server start")
    return start_daemon(paths)
