"""How far Claude Code has got with one execution, from its hooks and status reports."""

from attrs import define, field

from dlgt.core.inputs import Finished
from dlgt.harness.claude.ledger import Account
from dlgt.harness.claude.reports import Hook, StatusLevel
from dlgt.protocol.replies import Cause, Failure, Status, TextSource


@define(eq=False)
class Progress:
    account: Account
    began_at: float  # time of day
    entered: bool  # Enter was pressed, so only Claude Code can now say what became of the prompt
    submitted: bool
    has_worked: bool = False  # a short turn's start and end can come in one read
    canceling: bool = False
    is_budgeted: bool = False
    # Steering text is on its way in. If the turn ends first, it starts another of this execution.
    is_steering: bool = False
    last_stop: Hook | None = None
    # Background tasks that it started, and those of them that hold it: its subagents.
    tasks: set[str] = field(factory=set)
    awaited: set[str] = field(factory=set)

    def is_over(self, level: StatusLevel, running_tasks: set[str]) -> bool:
        """Stop is not the end: a user's Stop hook or a subagent's report can start another turn."""
        outstanding = self.tasks | self.awaited if self.canceling else self.awaited
        is_delivered = self.submitted and not self.is_steering
        return is_delivered and level.is_at_rest and not outstanding & running_tasks

    def ending(self, level: StatusLevel) -> Finished:
        stop = self.last_stop
        text = stop.text if stop and stop.event == "Stop" else ""
        source = TextSource.HOOK if text else TextSource.MISSING
        # Esc fires no hook; going back to idle is the only sign of it.
        unfinished = stop is None or stop.awaited_tasks or self.tasks
        if level.state == "idle" or (self.canceling and unfinished):
            return Finished(Status.CANCELED, text, source)
        if stop and stop.event == "StopFailure":
            return Finished(Status.FAILED, error=stop.failure)
        if level.is_failure:
            failure = Failure(
                Cause.PROVIDER_ERROR, level.message or "Claude Code reported an error"
            )
            return Finished(Status.FAILED, text, source, failure)
        if stop is None:
            message = (
                "Claude Code ended the turn with no answer; a hook may have blocked the prompt"
            )
            return Finished(Status.FAILED, error=Failure(Cause.PROMPT_REJECTED, message))
        return Finished(Status.COMPLETED, text, source)
