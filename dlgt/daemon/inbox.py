"""What a Session has accepted and not yet run: prompts in their order, and notes."""

import contextlib
from collections.abc import Iterator
from functools import partial

from attrs import define

from dlgt.core.inputs import Submit, Withdraw
from dlgt.harness.interface import Prompt
from dlgt.protocol.replies import Cause, Failure, State, Status
from dlgt.store import sessions
lazy from dlgt.daemon.session import Session

CANCELED = Withdraw(Status.CANCELED, Failure(Cause.CANCELED, "it was canceled before it ran"))
_ENDED = Withdraw(Status.INTERRUPTED, Failure(Cause.INTERRUPTED, "the Session ended before it ran"))
_SPENT = Withdraw(
    Status.FAILED, Failure(Cause.BUDGET_EXCEEDED, "the Session's token budget was used up")
)


@define(eq=False)
class Waiting:
    """A prompt that is in the store, so whatever happens it gets a result."""

    turn: int
    prompt: Prompt
    withdrawal: Withdraw | None = None


class Inbox:
    __slots__ = ("_notes", "_session", "active", "expected", "waiting")

    def __init__(self, session: Session) -> None:
        self._session = session
        self.waiting: list[Waiting] = []
        self.active: Prompt | None = None
        # Prompts that are on their way, and have their turn before any that is sent now.
        self.expected = 0
        self._notes: dict[int, str] | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.waiting or self.expected)

    @contextlib.contextmanager
    def expecting(self) -> Iterator[None]:
        self.expected += 1
        try:
            yield
        finally:
            self.expected -= 1
            self._session.changes.notify()
            self._session.directory.changes.notify()

    def add(self, waiting: Waiting, *, first: bool = False) -> None:
        self.waiting.insert(0 if first else len(self.waiting), waiting)
        self.advance()

    def advance(self) -> None:
        """Start the next prompt if the Session is free, in the same step as the last result."""
        session = self._session
        while self.waiting and (session.state is State.IDLE or session.state.is_terminal):
            left = session.tokens_left()
            withdrawal = self.waiting[0].withdrawal or (
                _ENDED if session.state.is_terminal else None
            )
            if withdrawal := withdrawal or (_SPENT if left is not None and left <= 0 else None):
                session.apply(withdrawal, self.waiting.pop(0).turn)
            elif session.lease or session.asleep:
                return
            else:
                turn, self.active = self.waiting[0].turn, self.waiting.pop(0).prompt
                session.apply(Submit(self.active.text), turn)

    @property
    def notes(self) -> dict[int, str]:
        if self._notes is None:
            self._notes = sessions.notes_of(self._session.directory.store.db, self._session.key)
        return self._notes

    def take_notes(self) -> list[str]:
        taken, self._notes = self.notes, {}
        if taken:
            self._session.write(
                partial(sessions.drop_notes, key=self._session.key, up_to=max(taken))
            )
        return list(taken.values())

    def forget_notes(self) -> None:
        self._notes = None
