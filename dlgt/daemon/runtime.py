"""What the RPC methods share."""

import contextlib
from pathlib import Path

import trio
from attrs import define, field

from dlgt.daemon.admission import Admission
from dlgt.daemon.directory import Directory
from dlgt.daemon.request_ids import RequestIds
from dlgt.daemon.workplaces import Workplaces
from dlgt.paths import Paths
from dlgt.protocol import replies
from dlgt.protocol.errors import DlgtError
from dlgt.store.store import Store


@define
class Runtime:
    paths: Paths
    identity: replies.Runtime
    store: Store
    sessions: Directory
    workplaces: Workplaces
    # Where accepted work runs, beyond the reach of the connection that asked for it.
    tasks: trio.Nursery
    request_ids: RequestIds
    admission: Admission = field(factory=Admission)
    connections: int = 0
    is_draining: bool = False
    is_stopping: bool = False
    latest_version: str | None = None

    @property
    def cache(self) -> Path:
        return Path(self.paths.cache)

    def begin_stopping(self) -> None:
        self.is_draining = self.is_stopping = True
        self.sessions.changes.notify()

    def refuse_new_work_while_stopping(self) -> None:
        if self.is_draining:
            raise DlgtError("RPC_UNAVAILABLE", "the daemon is stopping; try again")

    async def recover(self) -> None:
        """A daemon of another version can die at any time, so each call looks first."""
        with contextlib.suppress(DlgtError):  # what needs the recovery says so itself
            if newest := await self.sessions.peers.recover():
                journal = self.sessions.journal
                journal.event_seq = max(journal.event_seq, newest)
                self.sessions.published.notify()
                self.sessions.activity.notify()
