"""What the RPC methods share."""

import secrets
from pathlib import Path

import trio
from attrs import define, field

import dlgt
from dlgt.daemon.directory import Directory
from dlgt.daemon.receipts import Receipts
from dlgt.daemon.workplaces import Workplaces
from dlgt.paths import Paths
from dlgt.protocol import replies


@define
class Runtime:
    paths: Paths
    workplaces: Workplaces
    # Where accepted work runs, beyond the reach of the connection that asked for it.
    tasks: trio.Nursery
    sessions: Directory = field(factory=Directory)
    receipts: Receipts = field(factory=Receipts)
    identity: replies.Runtime = field(
        factory=lambda: replies.Runtime(dlgt.__version__, secrets.token_hex(8))
    )
    connections: int = 0
    is_stopping: bool = False
    latest_version: str | None = None

    @property
    def cache(self) -> Path:
        return Path(self.paths.cache)

    def begin_stopping(self) -> None:
        self.is_stopping = True
        self.sessions.changes.notify()
