"""What a daemon should do with its Sessions, as the contract has it. It shares no code with one."""

from attrs import define, field

AT_WORK = ("busy", "blocked")
ENDED = ("stopped", "failed")
LIVE = ("idle", *AT_WORK)


@define(eq=False)
class Turn:
    """A prompt whose script holds it at a gate of its own, and then has this `fate`."""

    name: str
    prompt: str
    fate: str
    answer: str
    has_run: bool = False
    status: str | None = None
    # Its result as it was first seen.
    acknowledged: dict | None = None


@define(eq=False)
class Request:
    method: str
    params: dict = field(repr=False)
    session: Session
    turn: Turn | None
    receipt: dict = field(repr=False)


@define(eq=False)
class Session:
    name: str
    harness: str
    alias: str
    id: str | None = None
    state: str = "idle"
    asleep: bool = False
    is_deleted: bool = False
    turns: list[Turn] = field(factory=list)  # by execution_seq
    queue: list[Turn] = field(factory=list)
    pruned: int = 0
    events: list[dict] = field(factory=list, repr=False)

    def _repr_pretty_(self, printer, cycle):
        """How Hypothesis shows it in a failing sequence of moves."""
        printer.text(self.name)

    @property
    def active(self):
        return self.turns[-1] if self.state in AT_WORK else None

    @property
    def finished(self):
        """With their execution_seq."""
        return [(n, turn) for n, turn in enumerate(self.turns, 1) if turn.status][self.pruned :]

    @property
    def has_processes(self):
        return self.state in LIVE and not self.asleep

    def accept(self, turn, *, first=False):
        self.queue.insert(0 if first else len(self.queue), turn)
        if self.state not in AT_WORK:
            self.run_next()

    def run_next(self):
        self.state, self.asleep = "busy" if self.queue else "idle", False
        if self.queue:
            self.turns.append(self.queue.pop(0))
            self.active.has_run = True

    def conclude(self, status):
        self.active.status = status
        self.run_next()

    def drop_queue(self, status):
        while self.queue:
            self.turns.append(self.queue.pop(0))
            self.turns[-1].status = status

    def cancel(self, *, queued):
        self.active.status = "canceled"
        if queued:
            self.drop_queue("canceled")
        self.run_next()

    def restart(self):
        if self.active:
            self.active.status = "interrupted"
        self.run_next()

    def end(self, state):
        if self.active:
            self.active.status = "failed" if state == "failed" else "interrupted"
        self.drop_queue("interrupted")
        self.state, self.asleep = state, False
