"""The one worker process of a daemon. It starts on first use, and again after it has died."""

import os
import sys
from pathlib import Path

import trio

from dlgt.agent.settings import DIALECT
from dlgt.harness.acp.connection import Connection
from dlgt.harness.acp.messages import dig
from dlgt.harness.acp.process import AgentProcess
from dlgt.harness.interface import HarnessError, Host
from dlgt.jsonrpc import Incoming, Json, RpcError
from dlgt.process.tree import Command, open_process_tree

TITLE = "the api worker"
# It gets no Session's variables, so the SDKs can find no key or URL by themselves.
_KEPT_VARIABLES = ("PYTHONPATH", "LD_LIBRARY_PATH")


class _Life:
    """One run of the process."""

    def __init__(self) -> None:
        self.settled = trio.Event()
        self.connection: Connection | None = None
        self.error = ""

    @property
    def is_over(self) -> bool:
        return self.settled.is_set() and not (self.connection and self.connection.loss is None)

    async def run(self, host: Host) -> None:
        argv = [sys.executable, "-P", "-m", "dlgt.agent", str(host.home)]
        environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        try:
            async with open_process_tree(host.link) as tree, trio.open_nursery() as tasks:
                process = AgentProcess(TITLE, Command(argv, Path("/"), environment), tree)
                connection = await tasks.start(process.run, {"terminal": True})
                if dig(connection.greeting, "_meta", "dialect") != DIALECT:
                    raise HarnessError("dlgt was updated under this daemon; run: dlgt server stop")
                self.connection = connection
                self.settled.set()
        except* (HarnessError, OSError) as errors:
            self.error = str(errors.exceptions[0])
        finally:
            self.settled.set()


class SharedWorker:
    def __init__(self) -> None:
        self._life: _Life | None = None

    async def connect(self, host: Host) -> Connection:
        """The start belongs to the daemon, so the caller that asked for it may give up."""
        if not (life := self._life) or life.is_over:
            self._life = life = _Life()
            host.tasks.start_soon(life.run, host)
        if not life.settled.is_set():
            await life.settled.wait()
        if not life.connection:
            raise HarnessError(life.error or f"{TITLE} was stopped")
        return life.connection

    async def call(self, host: Host, method: str, params: Json) -> Json:
        """A call that belongs to no Session. It fails if the worker dies first."""
        connection, caller = await self.connect(host), _Caller()
        connection.join(caller)
        try:
            with caller.scope:
                return await connection.peer.call(method, params)
            raise HarnessError(str(connection.loss))
        except RpcError as refusal:
            raise HarnessError(refusal.message) from None
        finally:
            connection.leave(caller, "")


class _Caller:
    def __init__(self) -> None:
        self.scope = trio.CancelScope()

    def on_message(self, message: Incoming) -> None:
        """Nothing is routed to it."""

    def on_loss(self, error: HarnessError) -> None:
        self.scope.cancel()
