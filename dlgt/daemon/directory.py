"""The daemon's Sessions, and the ids and aliases that address them."""

import re
import secrets
import string

from dlgt.changes import Changes
from dlgt.core.cursors import Cursors
from dlgt.core.journal import Journal
from dlgt.daemon.session import Session
from dlgt.harness.interface import Harness, Spec
from dlgt.protocol.errors import DlgtError

MAX_ENDED_SESSIONS = 1024


class Directory:
    def __init__(self) -> None:
        self.journal = Journal()
        self.cursors = Cursors()
        self.changes = Changes()
        self.bound: dict[int, Session] = {}  # by record key
        self.active: dict[str, Session] = {}  # by alias
        self._ended: dict[Session, None] = {}  # oldest first
        # A Session keeps answering to ids that its provider has since replaced.
        self._by_id: dict[str, Session] = {}

    def add(self, harness: Harness, spec: Spec, alias: str | None) -> Session:
        if alias:
            self.check_alias_is_free(alias)
        session = Session(self, harness, spec, alias or self.invent_alias(spec.title))
        self.active[session.alias] = session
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

    def rekey(self, session: Session, session_id: str) -> None:
        session.id = session_id
        self._by_id[session_id] = self.bound[session.record.key] = session

    def note_change(self, session: Session) -> None:
        if not session.state.is_terminal:
            self._ended.pop(session, None)
            self.active[session.alias] = session
        elif self.active.get(session.alias) is session:
            del self.active[session.alias]
            self._ended[session] = None
            if not session.is_bound:
                self._forget(session)
            elif len(self._ended) > MAX_ENDED_SESSIONS:
                self._forget(next(iter(self._ended)))
        self.changes.notify()

    def _forget(self, session: Session) -> None:
        del self._ended[session]
        self.bound.pop(session.record.key, None)
        self.cursors.forget(session.record.key)
        self._by_id = {key: other for key, other in self._by_id.items() if other is not session}

    def lookup(self, address: str) -> Session | None:
        """An alias means its active owner or, when it has none, the last one."""
        if not address.startswith("@"):
            return self._by_id.get(address)
        earlier = (session for session in reversed(self._ended) if session.alias == address)
        return self.active.get(address) or next(earlier, None)

    def find(self, address: str, *, starting_too: bool = False) -> Session:
        session = self.lookup(address)
        if session is None:
            raise DlgtError("NOT_FOUND", f"no Session {address[:100]}", hint="see dlgt list --all")
        if not (session.is_bound or starting_too):
            raise DlgtError("SESSION_UNAVAILABLE", "session is starting")
        return session
