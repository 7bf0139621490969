"""The daemon itself."""

import os

import dlgt
from dlgt.daemon.runtime import Runtime
from dlgt.protocol.replies import Server
from dlgt.protocol.requests import Nothing, StopServer


async def describe(runtime: Runtime, request: Nothing) -> Server:
    return Server(os.getpid(), dlgt.__version__, runtime.paths.socket)


async def stop(runtime: Runtime, request: StopServer) -> Server:
    """During the grace, what was accepted goes on and can be read, and nothing new is taken."""
    directory, runtime.is_draining = runtime.sessions, True

    def is_quiet() -> bool:
        sessions = directory.active.values()
        return not any(s.lifecycle.execution or not s.inbox.is_empty for s in sessions)

    await directory.changes.until(
        lambda: is_quiet() or runtime.is_stopping, request.grace_ms / 1000
    )
    runtime.begin_stopping()
    return await describe(runtime, Nothing())
