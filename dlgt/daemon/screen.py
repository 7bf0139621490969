"""A Session's terminal, which is in memory only while something needs it."""

from functools import partial

from dlgt.core.rows import StableRows
from dlgt.store import screens
from dlgt.terminal.output import Terminal
lazy from dlgt.daemon.session import Session


class KeptScreen:
    __slots__ = ("_saved_bytes", "_saved_row", "_session", "_terminal")

    def __init__(self, session: Session) -> None:
        self._session = session
        self._terminal: Terminal | None = None
        self._saved_row = self._saved_bytes = 0

    @property
    def terminal(self) -> Terminal:
        if self._terminal is None:
            self._terminal = self._load()
            self._session.directory.note_use(self._session)
        return self._terminal

    def _load(self) -> Terminal:
        session, history = self._session, StableRows()
        terminal = Terminal(history, session.changes.notify)
        if session.is_bound and (found := screens.find(session.directory.store.db, session.key)):
            screen, rows = found
            terminal.resize(screen.rows, screen.cols)
            terminal.restore(screen.live, screen.raw_end)
            history.restore(rows, screen.next_row)
            history.epoch, history.reset_reason = screen.epoch, screen.reset_reason
        self._saved_row, self._saved_bytes = history.next_id, terminal.raw.end
        return terminal

    def save(self) -> None:
        """Store what is new since the last time."""
        session, terminal = self._session, self._terminal
        if terminal is None or not session.is_bound or terminal.raw.end == self._saved_bytes:
            return
        history = terminal.history
        screen = screens.Screen(
            next_row=history.next_id,
            epoch=history.epoch,
            reset_reason=history.reset_reason,
            rows=terminal.screen.rows,
            cols=terminal.screen.cols,
            live=terminal.screen.live_rows(),
            raw_end=terminal.raw.end,
        )
        new_rows = history.read(max(self._saved_row, history.first_id), history.next_id)
        self._saved_row, self._saved_bytes = history.next_id, terminal.raw.end
        session.write(partial(screens.save, session=session.key, screen=screen, new_rows=new_rows))

    def release(self) -> None:
        self._terminal = None

    def release_once_stored(self) -> None:
        def release(_: object) -> None:
            if not self._session.is_supervised:
                self.release()

        self._session.directory.store.write(lambda db: None, release)
