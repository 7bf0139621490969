"""The outside of an RPC line, which the daemon and the stdio proxy both read."""

import json

from dlgt.protocol.errors import invalid
from dlgt.protocol.limits import MAX_PARAMS_DEPTH, MAX_RPC_ID_BYTES

# Only the dlgt command uses these, and they may change in any release.
PRIVATE_METHODS = ("session.attach", "server.read", "server.stop", "server.overview")


def parse_call(line: bytes) -> tuple[object, str, object]:
    """The id, method and params. A method that is not a string comes back as a blank one."""
    try:
        call = json.loads(line.decode("utf-8-sig"))
    except json.JSONDecodeError as error:
        raise invalid(f"the line is not JSON: {error.msg} at character {error.pos}") from None
    except ValueError, RecursionError:
        raise invalid("the line is not JSON in UTF-8, or is nested too deeply") from None
    if not isinstance(call, dict):
        raise invalid("the line must be an object with id, method and params")
    call_id, method, params = call.get("id"), call.get("method"), call.get("params")
    if type(call_id) not in (str, int):
        raise invalid("id must be a string or an integer")
    if len(str(call_id).encode(errors="replace")) > MAX_RPC_ID_BYTES:
        raise invalid(f"id is longer than {MAX_RPC_ID_BYTES} bytes")
    return call_id, method if isinstance(method, str) else "", {} if params is None else params


def check_depth(params: object) -> None:
    """JSON that was only just shallow enough to read can be too deep to write again."""
    level = [params]
    for _ in range(MAX_PARAMS_DEPTH):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
    if level:
        raise invalid("params are nested too deeply")
