"""The other daemons that use the same store, alive or dead."""

import logging
from sqlite3 import Connection

import trio

import dlgt
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError
from dlgt.store import daemons, sessions
from dlgt.store.store import Store
from reaper.sweep import end_strays

_log = logging.getLogger(__name__)


def any_alive(paths: Paths, db: Connection) -> bool:
    return any(daemons.is_alive(paths.daemons, daemon.id) for daemon in daemons.known(db))


class Peers:
    def __init__(self, paths: Paths, store: Store, own_id: str) -> None:
        self.own_id = own_id
        self._paths = paths
        self._store = store
        self._recovering = trio.Lock()

    def others(self) -> dict[str, daemons.Daemon]:
        return {d.id: d for d in daemons.known(self._store.db) if d.id != self.own_id}

    def join(self) -> None:
        daemons.hold_lock(self._paths.daemons, self.own_id)
        own = daemons.Daemon(self.own_id, dlgt.__version__, self._paths.socket)
        self._store.write(lambda db: daemons.register(db, own))

    def _dead(self) -> list[str]:
        return [
            other for other in self.others() if not daemons.is_alive(self._paths.daemons, other)
        ]

    async def recover(self) -> int | None:
        """End what dead daemons have left. If there were any, returns the newest event's seq."""
        if not self._dead():
            return None
        async with self._recovering:
            dead = self._dead()
            await trio.to_thread.run_sync(end_strays, dead)

            def retire(db: Connection) -> int:
                for daemon in dead:
                    count = daemons.retire(db, daemon, self.own_id)
                    _log.warning("daemon.recovered", extra={"daemon": daemon, "sessions": count})
                return daemons.newest_event(db)

            newest = await self._store.commit(retire)
        for daemon in dead:
            daemons.remove_lock(self._paths.daemons, daemon)
        return newest

    async def leave(self) -> None:
        await self._store.commit(lambda db: daemons.retire(db, self.own_id, self.own_id))
        daemons.remove_lock(self._paths.daemons, self.own_id)

    def owned_elsewhere(self, row: sessions.Row) -> DlgtError:
        owner = self.others().get(row.daemon)
        if owner is None or not daemons.is_alive(self._paths.daemons, owner.id):
            message = "its daemon has died, and the store has not let that be recorded yet"
            return DlgtError("STORE_UNAVAILABLE", message, hint="try again")
        return elsewhere(owner, f"{row.alias} belongs to")


def elsewhere(owner: daemons.Daemon, what: str) -> DlgtError:
    """The client asks again at `owner_socket`."""
    message = f"{what} the daemon of dlgt {owner.version}"
    return DlgtError("NOT_FOUND", message, owner_socket=owner.socket)
