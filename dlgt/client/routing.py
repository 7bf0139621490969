"""Choosing the daemon to ask. Each version has its own, and an older one may own a Session."""

lazy from typing import Any

from dlgt.client.codec import parse
from dlgt.client.connection import Connection, Unheard, connect, connect_if_running
from dlgt.config.settings import with_settings
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError

_OTHER_VERSION_SECONDS = 2
_SILENT = "silent"


def exchange(
    paths: Paths, method: str, params: dict[str, Any], *, spawn: bool = True
) -> tuple[Connection, bytes]:
    """Send one call to the right daemon. Returns the open connection and the reply's line."""
    return deliver(paths, method, with_settings(method, params, paths.config), spawn)


def deliver(
    paths: Paths,
    method: str,
    params: object,
    spawn: bool,
    call_id: object = 1,
    idle: Connection | None = None,
) -> tuple[Connection, bytes]:
    """`exchange`, for parameters that are complete."""

    def attempt(idle: Connection | None) -> tuple[Connection, bytes]:
        connection = connect_to_owner(paths, method, params, spawn, idle)
        try:
            reply = connection.exchange(method, params, call_id)
            if names_an_owner(reply) and (other := named_owner(reply)):
                connection.close()
                connection = other
                reply = connection.exchange(method, params, call_id)
            return connection, reply
        except BaseException:
            connection.close()
            raise

    try:
        return attempt(idle)
    except Unheard:  # it was exiting, as it does when idle
        return attempt(None)


def connect_to_owner(
    paths: Paths, method: str, params: object, spawn: bool, idle: Connection | None
) -> Connection:
    """`idle` is an open connection to this version's daemon. It is used, or else closed."""
    fields = params if isinstance(params, dict) else {}
    address = fields.get("session")
    may_launch = method in ("session.run", "session.restart") or bool(fields.get("resume"))
    chosen = None
    try:
        owner = _owner(paths, address, may_launch=may_launch) if isinstance(address, str) else None
        other = connect_if_running(owner) if owner and owner != paths.socket else None
        return (chosen := other or idle or connect(paths, spawn=spawn))
    finally:
        if idle and idle is not chosen:
            idle.close()


def names_an_owner(reply: bytes) -> bool:
    return b'"owner_socket"' in reply[-4096:]


def named_owner(reply: bytes) -> Connection | None:
    """A daemon that finds the Session, or the caller, to be another's says whose."""
    path = parse(reply).get("error", {}).get("owner_socket")
    return connect_if_running(path) if path else None


def survey(paths: Paths, path: str, method: str, params: dict[str, object]) -> Any:
    """Ask the daemon at that socket, if there is one. Another version's is not waited for long."""
    timeout = None if path == paths.socket else _OTHER_VERSION_SECONDS
    if (connection := connect_if_running(path, timeout)) is None:
        return None
    try:
        return connection.call(method, params)
    except Unheard:
        return None
    finally:
        connection.close()


def _owner(paths: Paths, address: str, *, may_launch: bool) -> str | None:
    """The socket of the daemon where the Session is live, or else of one that remembers it."""
    if len(sockets := paths.sockets_by_version()) == 1:
        return None
    states = {path: _state_of(paths, path, address) for path in sockets.values()}
    silent = [path for path, state in states.items() if state == _SILENT and path != paths.socket]
    known = [path for path, state in states.items() if state and state != _SILENT]
    live = [path for path in known if states[path] not in ("stopped", "failed")]
    if len(live) > 1 and not (address.startswith("@") and live[0] == paths.socket):
        hint = "choose one with DLGT_SOCKET"
        message = f"{address} is live in more than one daemon"
        raise DlgtError("SESSION_UNAVAILABLE", message, sockets=live, hint=hint)
    if may_launch and silent and not live:  # one conversation must not run twice
        hint = "retry, or choose a daemon with DLGT_SOCKET"
        message = f"{address} may be live in a daemon that does not answer"
        raise DlgtError("RPC_UNAVAILABLE", message, sockets=silent, hint=hint)
    return next(iter(live or known), None)


def _state_of(paths: Paths, path: str, address: str) -> str | None:
    try:
        shown = survey(paths, path, "session.read", {"session": address})
    except DlgtError as error:
        return {"SESSION_UNAVAILABLE": "starting", "RPC_UNAVAILABLE": _SILENT}.get(error.code)
    return str(shown["session"]["state"]) if shown else None
