"""Choosing the daemon to ask. Each version has its own, and an older one may own a Session."""

from dlgt.client.connection import Connection, Unheard, connect, connect_if_running
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError


def exchange(
    paths: Paths, method: str, params: object, *, spawn: bool = True, call_id: object = 1
) -> tuple[Connection, bytes]:
    """Send one call to the right daemon. Returns the open connection and the reply's line."""
    address = params.get("session") if isinstance(params, dict) else None

    def attempt() -> tuple[Connection, bytes]:
        owner = _owner(paths, address) if isinstance(address, str) else None
        connection = (connect_if_running(owner) if owner else None) or connect(paths, spawn=spawn)
        try:
            return connection, connection.exchange(method, params, call_id)
        except DlgtError:
            connection.close()
            raise

    try:
        return attempt()
    except Unheard:  # it was exiting, as it does when idle
        return attempt()


def _owner(paths: Paths, address: str) -> str | None:
    """The socket of the daemon where the Session is live, or else of one that remembers it."""
    if len(sockets := paths.sockets_by_version()) == 1:
        return None
    states = {path: _state_of(address, path) for path in sockets.values()}
    known = [path for path, state in states.items() if state]
    live = [path for path in known if states[path] not in ("stopped", "failed")]
    if len(live) > 1 and not (address.startswith("@") and live[0] == paths.socket):
        hint = "choose one with DLGT_SOCKET"
        message = f"{address} is live in more than one daemon"
        raise DlgtError("SESSION_UNAVAILABLE", message, sockets=live, hint=hint)
    return next(iter(live or known), None)


def _state_of(address: str, path: str) -> str | None:
    if (connection := connect_if_running(path)) is None:
        return None
    try:
        return str(connection.call("session.read", {"session": address})["session"]["state"])
    except DlgtError as error:
        return "starting" if error.code == "SESSION_UNAVAILABLE" else None
    finally:
        connection.close()
