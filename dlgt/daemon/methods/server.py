"""The daemon itself."""

import os

import dlgt
from dlgt.daemon.runtime import Runtime
from dlgt.protocol.replies import Server
from dlgt.protocol.requests import Nothing


async def describe(runtime: Runtime, request: Nothing) -> Server:
    return Server(os.getpid(), dlgt.__version__, runtime.paths.socket)


async def stop(runtime: Runtime, request: Nothing) -> Server:
    runtime.begin_stopping()
    return await describe(runtime, request)
