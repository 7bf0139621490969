"""`rpc --stdio`: passes public calls to the daemon, one after another."""

import json
import os
import sys
from collections.abc import Iterator

from dlgt.cli.observe import lines_until_closed
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.pool import Pool
from dlgt.client.routing import deliver
from dlgt.config.environment import snapshot
from dlgt.config.launch import LAUNCHING, PROMPTING
from dlgt.config.profiles import list_profiles
from dlgt.config.settings import with_settings
from dlgt.paths import Paths, current_directory
from dlgt.protocol.envelope import PRIVATE_METHODS, check_depth, parse_call
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.limits import MAX_LINE_BYTES

_STREAMS = ("event.subscribe", "session.follow")


def rpc(invocation: Invocation, output: Output) -> None:
    paths, spawn = Paths.from_environment(), not invocation.has("--no-spawn")
    pool = Pool(paths.socket)
    for line in _lines():
        call_id = None
        try:
            if line is None:
                raise invalid(f"the request line is longer than {MAX_LINE_BYTES // 2**20} MiB")
            call_id, method, params = parse_call(line)
            if method in PRIVATE_METHODS:
                raise invalid(f"{method} is not a public method")
            if method == "profile.list":
                _print(output, {"id": call_id, "result": list_profiles()})
                continue
            check_depth(params)
            params = _with_defaults(method, params)
            if isinstance(params, dict):
                params = with_settings(method, params, paths.config)
            connection, reply = deliver(paths, method, params, spawn, call_id, pool.take())
            output.write(reply)
            if method in _STREAMS and "result" in json.loads(reply):
                for event in lines_until_closed(connection):
                    output.write(event)
                if method == "event.subscribe":
                    return
                connection.close()
            else:
                pool.put(connection)
        except DlgtError as error:
            _print(output, {"id": call_id, "error": error.fields()})


def _lines() -> Iterator[bytes | None]:
    """The lines that are not blank; None for one that is too long."""
    while line := sys.stdin.buffer.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = sys.stdin.buffer.readline(MAX_LINE_BYTES)
            yield None
        elif line.removeprefix(b"\xef\xbb\xbf").strip():
            yield line


def _with_defaults(method: str, params: object) -> object:
    """A launch gets this process's environment and directory unless the call has its own."""
    if not isinstance(params, dict) or method not in (*LAUNCHING, "model.list"):
        return params
    if params.get("environment") is None:
        params["environment"] = snapshot()
    if method in PROMPTING and (method != "session.send" or params.get("resume")):
        cwd = params.get("cwd")
        if cwd is None:
            params["caller_cwd"] = params.get("caller_cwd") or current_directory()
        elif isinstance(cwd, str) and cwd and not os.path.isabs(cwd):
            params["cwd"] = os.path.join(current_directory(), cwd)
    return params


def _print(output: Output, reply: dict[str, object]) -> None:
    output.write(json.dumps(reply, separators=(",", ":")).encode() + b"\n")
