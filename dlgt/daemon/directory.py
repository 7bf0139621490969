"""The daemon's Sessions, and the ids and aliases that address them.

Active ones are in memory. An ended one is read from the store when it is asked for.
"""

import json
import re
import secrets
import string
from collections import OrderedDict
from collections.abc import Callable
from weakref import WeakValueDictionary

from dlgt.changes import Changes
from dlgt.core.cursors import Cursors, Marks
from dlgt.core.journal import Retention
from dlgt.core.spec import Spec
from dlgt.daemon.peers import Peers
from dlgt.daemon.session import Session
from dlgt.protocol.errors import DlgtError
from dlgt.store import sessions
from dlgt.store.codec import new_key
from dlgt.store.journal import StoredJournal
from dlgt.store.store import Store

# So many Sessions with no processes keep their terminal in memory, with any raw output.
MAX_RESTING = 16
_GRANT = 1000


def no_such_session(address: str) -> DlgtError:
    return DlgtError("NOT_FOUND", f"no Session {address[:100]}", hint="see dlgt list --all")


class Directory:
    def __init__(self, store: Store, peers: Peers, retention: Retention) -> None:
        self.store = store
        self.peers = peers
        self.journal = StoredJournal(store.db, peers.own_id, retention)
        self.cursors = Cursors()
        self.changes = Changes()  # in who is active, awake or connected
        self.published = Changes()
        self.activity = Changes()
        self.active: dict[str, Session] = {}  # by alias
        # By pid. Every process of a Session descends from one of its keepers.
        self.keepers: dict[int, Session] = {}
        self.supervise: Callable[[Session], None] = lambda session: None
        self._by_key: WeakValueDictionary[int, Session] = WeakValueDictionary()
        self._by_id: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._reserving: set[int] = set()
        self._resting: OrderedDict[Session, None] = OrderedDict()

    def add(self, harness_name: str, spec: Spec, alias: str | None) -> Session:
        if alias:
            self.check_alias_is_free(alias)
        session = Session(
            self, new_key(), harness_name, spec, alias or self.invent_alias(spec.title)
        )
        self.active[session.alias] = self._by_key[session.key] = session
        return session

    def check_alias_is_free(self, alias: str) -> None:
        if owner := self.active.get(alias):
            raise owner.about(DlgtError("ALIAS_IN_USE", f"{alias} belongs to an active Session"))

    def invent_alias(self, title: str) -> str:
        slug = re.sub(r"[\W_]+", "-", title.lower())[:40].strip("-") or "session"
        suffix = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(6))
        alias = f"@{slug}-{suffix}"
        return self.invent_alias(title) if alias in self.active else alias

    def reserve(self, session: Session, session_id: str) -> None:
        """Let a Session own a conversation that it is still opening."""
        self._by_id[session_id] = session

    def note_id(self, session: Session) -> None:
        self.reserve(session, session.id)

    def note_keeper(self, session: Session, pid: int, is_running: bool) -> None:
        if is_running:
            self.keepers[pid] = session
        else:
            self.keepers.pop(pid, None)

    def note_step(self, session: Session) -> None:
        if not session.state.is_terminal:
            self.active[session.alias] = session
            if session.orders and not session.is_supervised:  # it is asleep
                self.supervise(session)
        elif not session.is_bound:
            self._release(session)
        self.changes.notify()

    def note_publication(self, session: Session) -> None:
        if session.state.is_terminal and not session.unpublished:
            self._release(session)
        self.published.notify()
        self.activity.notify()

    def _release(self, session: Session) -> None:
        if self.is_active(session):
            del self.active[session.alias]
            session.inbox.forget_notes()
            self.note_use(session)
            self.changes.notify()

    def is_active(self, session: Session) -> bool:
        return self.active.get(session.alias) is session

    def note_use(self, session: Session) -> None:
        if session.is_supervised or not session.is_bound:
            return
        self._resting[session] = None
        self._resting.move_to_end(session)
        if len(self._resting) > MAX_RESTING:
            oldest, _ = self._resting.popitem(last=False)
            if not (oldest.is_supervised or oldest.unpublished):
                oldest.screen.release()
            if not self.is_active(oldest):
                self.cursors.unused.pop(oldest.key, None)

    def lookup(self, address: str) -> Session | None:
        """An alias means its active owner or, when it has none, the last one."""
        session = (self.active if address.startswith("@") else self._by_id).get(address)
        if session and self.is_active(session):
            return session
        return self._from_row(sessions.by_address(self.store.db, address))

    def find(self, address: str, *, starting_too: bool = False) -> Session:
        session = self.lookup(address)
        if session is None:
            raise no_such_session(address)
        if not (session.is_bound or starting_too):
            raise DlgtError("SESSION_UNAVAILABLE", "session is starting")
        return session

    def at(self, key: int) -> Session:
        if (session := self._by_key.get(key)) and self.is_active(session):
            return session
        if session := self._from_row(sessions.by_key(self.store.db, key)):
            return session
        raise DlgtError("NOT_FOUND", "its Session has been deleted")

    def _from_row(self, row: sessions.Row | None) -> Session | None:
        if row is None:
            return None
        session = self._by_key.get(row.key)
        if session and self.is_active(session):
            return session
        if row.is_live and row.daemon != self.peers.own_id:
            raise self.peers.owned_elsewhere(row)
        if session is None:
            spec, name = (
                sessions.spec_of(self.store.db, row.key),
                json.loads(row.snapshot)["harness"],
            )
            session = self._by_key[row.key] = Session(self, row.key, name, spec, row.alias)
        elif (session.record.last_event, session.record.lost_result) != (
            row.last_event,
            row.lost_result,
        ):
            session.spec = sessions.spec_of(self.store.db, row.key)
        else:
            return session
        session.load(row)
        return session

    async def ensure_position(self, scope: int) -> None:
        """When this returns, `mint` has a position to give for that scope."""
        while self.cursors.upcoming(scope) is None:
            self.reserve_positions(scope)
            await self.store.flush()

    def reserve_positions(self, scope: int) -> None:
        """Ahead of need, so that reading seldom waits for the store."""

        def grant(positions: range) -> None:
            self._reserving.remove(scope)
            self.cursors.grant(scope, positions)

        if len(self.cursors.unused.get(scope, ())) < _GRANT // 2 and scope not in self._reserving:
            self._reserving.add(scope)
            self.store.write(lambda db: sessions.reserve_positions(db, scope, _GRANT), grant)

    def mint(self, scope: int, marks: Marks) -> int:
        position = self.cursors.mint(scope, marks)
        self.reserve_positions(scope)
        return position
