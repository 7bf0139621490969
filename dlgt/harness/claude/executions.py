"""Driving executions in Claude Code: delivering a prompt, seeing it end, and interrupting it."""

import re
import time

import trio
from attrs import evolve

from dlgt.changes import Changes
from dlgt.core.inputs import Began, Blocked, Finished, Quiescent, Resumed, Submitted
from dlgt.harness.claude.input_box import CTRL_C, ENTER, ESCAPE, InputBox, as_typed
from dlgt.harness.claude.ledger import Ledger
from dlgt.harness.claude.progress import Progress
from dlgt.harness.claude.reports import Hook, StatusLevel
from dlgt.harness.interface import Site
from dlgt.process.tree import Program
from dlgt.protocol.replies import Blocker, Cause, Failure, Origin, Status, TextSource
from dlgt.protocol.text import INVISIBLE

DIALOG_FOOTER = re.compile(r"(?i)\b(esc to (cancel|exit)|enter to (confirm|continue|select))")

# How long a report may trail the one that it normally comes with.
_LAG_SECONDS = 2.0
_EDITOR_SECONDS = 10.0
_DRAW_SECONDS = 0.5
# Claude Code 2.1.358 holds a dialog back for a moment after the last key.
_DIALOG_SECONDS = 3.0
# Within 0.8 s, a second Esc at the prompt opens the rewind menu and a second Ctrl-C quits.
_DOUBLE_PRESS_SECONDS = 1.0
_NO_KEYBOARD = Blocker("dialog", "something other than the input box has the keyboard")


class Executions:
    def __init__(self, site: Site, box: InputBox, ledger: Ledger) -> None:
        self.level = StatusLevel()
        self.changes = Changes()
        self._session = site.session
        self._terminal = site.terminal
        self._box = box
        self._ledger = ledger
        self._active: Progress | None = None
        self._running_tasks: set[str] = set()
        self._delivery = trio.CancelScope()
        self._interrupting: Progress | None = None
        self._safe_to_press = {ESCAPE: 0.0, CTRL_C: 0.0}
        self._readings = 0
        self._program: Program

    def on_status(self, report: StatusLevel) -> None:
        if report.task_id is None:
            self.level = report
        elif report.state not in ("working", "blocked"):
            self._running_tasks.discard(report.task_id)
        elif report.task_id not in self._running_tasks:
            self._running_tasks.add(report.task_id)
            if self._active:
                self._active.tasks.add(report.task_id)
        self.changes.notify()

    async def on_hook(self, hook: Hook) -> dict[str, object]:
        """Take in a hook, and return its reply. Claude Code waits for that."""
        if hook.event == "UserPromptSubmit" and hook.agent_id is None:
            # Holding the turn until it is reported as working means that its end is reported too.
            await self.changes.until(lambda: not self.level.is_at_rest, _LAG_SECONDS)
            self._on_prompt(hook)
        if (progress := self._active) is None:
            return {}
        if hook.event == "SubagentStart" and hook.agent_id:
            progress.awaited.add(hook.agent_id)
            self._ledger.follow_subagent(hook, progress.account)
        elif hook.agent_id is None and hook.prompt_id:
            progress.account.prompt_ids.add(hook.prompt_id)
            if hook.event in ("Stop", "StopFailure"):
                progress.last_stop = hook
                progress.awaited |= hook.awaited_tasks & progress.tasks
        self.changes.notify()
        if progress.canceling and hook.is_notification:  # of a task that the cancel has ended
            return {"continue": False}
        return {}

    def _on_prompt(self, hook: Hook) -> None:
        if self._active is None:
            typed = self._terminal.attached and not hook.is_notification
            self._session.signal(Began(Origin.USER if typed else Origin.PROVIDER))
            self._active = self._begin(submitted=True)
        elif self._active.entered and not self._active.submitted and not hook.is_notification:
            self._active.submitted = True
            self._session.signal(Submitted())
        self._active.last_stop = None

    def _begin(self, *, submitted: bool) -> Progress:
        account = self._ledger.open(self._session.execution_seq)
        return Progress(account, time.time(), entered=submitted, submitted=submitted)

    async def deliver(self, prompt: str) -> None:
        progress = self._active = self._begin(submitted=False)
        self.changes.notify()
        with trio.CancelScope() as self._delivery:
            await self._fill_box(as_typed(prompt))
        if self._delivery.cancel_called:
            return
        progress.entered = True
        await self._terminal.type(ENTER)

        def taken() -> bool:
            return progress.submitted or not self.level.is_at_rest

        # Having removed some invisible characters, it waits for Enter again. On an empty box
        # that does nothing, and no dialog can open before our hook has answered.
        pause = 0.1
        while INVISIBLE.search(prompt) and not await self.changes.until(taken, pause := pause * 2):
            await self._terminal.type(ENTER)
        await self._fail_if_unheard(progress)

    async def _fill_box(self, text: str) -> None:
        await self.changes.until(lambda: not self.level.blocker)
        while not await self._box.fill(text, _EDITOR_SECONDS):
            self._session.signal(Blocked(_NO_KEYBOARD))
            await self.changes.until(lambda: self._terminal.attached)
            await self.changes.until(lambda: not self._terminal.attached and not self.level.blocker)
            self._session.signal(Resumed())

    async def _fail_if_unheard(self, progress: Progress) -> None:
        """If a whole turn goes by with no hook, no result will ever come."""

        def heard() -> bool:
            return progress.submitted or self._active is not progress

        await self.changes.until(lambda: heard() or not self.level.is_at_rest)
        while not heard():
            await self.changes.until(lambda: heard() or self.level.is_at_rest)
            if not await self.changes.until(
                lambda: heard() or not self.level.is_at_rest, _LAG_SECONDS
            ):
                message = "Claude Code took the prompt without calling dlgt's hooks"
                failure = Failure(Cause.PROMPT_REJECTED, message)
                self._conclude(progress, Finished(Status.FAILED, error=failure))

    async def watch(self, program: Program) -> None:
        """Report dialogs and the end of each execution."""
        self._program = program
        reported: tuple[Progress, Blocker] | None = None

        def blocking() -> tuple[Progress, Blocker] | None:
            blocker = self.level.blocker
            return (self._active, blocker) if self._active and blocker else None

        while True:
            await self.changes.until(lambda: blocking() != reported or self._over())  # noqa: B023
            if blocking() != reported:
                reported = blocking()
                await self._report_dialog(reported[1] if reported else None)
            elif progress := self._over():
                await self._settle(progress)

    def _over(self) -> Progress | None:
        progress = self._active
        if progress is None or progress is self._interrupting:
            return None
        return progress if progress.is_over(self.level, self._running_tasks) else None

    async def _report_dialog(self, blocker: Blocker | None) -> None:
        if blocker is None:
            self._session.signal(Resumed())
            return
        # The report comes before the frame, and the caller is about to be shown the screen.
        await self._terminal.changes.until(
            lambda: self.level.blocker != blocker or DIALOG_FOOTER.search(self._terminal.text()),
            _DIALOG_SECONDS,
        )
        if self.level.blocker == blocker:
            self._session.signal(Blocked(blocker))

    async def _settle(self, progress: Progress) -> None:
        if self.level.is_failure:  # the report comes just before StopFailure, which has the cause
            await self.changes.until(lambda: progress.last_stop, _LAG_SECONDS)
        ending = progress.ending(self.level)
        if ending.status is Status.COMPLETED and not ending.text:
            ending = await self._with_transcript_text(progress, ending)
        if self._over() is progress:
            self._conclude(progress, ending)

    async def _with_transcript_text(self, progress: Progress, ending: Finished) -> Finished:
        account, readings = progress.account, self._readings
        await self._ledger.catch_up()
        if account.final_text is None:
            await self.changes.until(lambda: self._readings > readings, _LAG_SECONDS / 2)
            await self._ledger.catch_up()
        if not account.final_text:
            return ending
        return evolve(ending, text=account.final_text, source=TextSource.TRANSCRIPT)

    def _conclude(self, progress: Progress, ending: Finished) -> None:
        self._active, progress.account.closed = None, True
        self._session.signal(ending)
        self._session.signal(Quiescent())
        self.changes.notify()

    async def on_status_line(self, hook: Hook) -> None:
        if self._over():  # the cost is that of a whole execution, which is about to be concluded
            await self.meter()
            await self.changes.until(lambda: not self._over())
        if hook.total_cost is not None:
            self._ledger.note_cost(hook.prompt_id, hook.total_cost)
        await self.meter()

    async def meter(self, *, final: bool = False) -> None:
        """Read the transcripts, and give the usage of the executions that have ended."""
        await self._ledger.catch_up()
        for account in self._ledger.accounts:
            if account.closed or final:
                self._session.meter(account.execution_seq, account.usage())
        self._readings += 1
        self.changes.notify()

    async def interrupt(self) -> None:
        if (progress := self._active) is None:
            return
        progress.canceling, self._interrupting = True, progress
        if not progress.entered:
            self._delivery.cancel()
            await self._dismiss_dialog()
            self._conclude(progress, Finished(Status.CANCELED))
            return
        await self.changes.until(lambda: progress.submitted or self._active is not progress)
        while self._active is progress and not progress.is_over(self.level, self._running_tasks):
            await self._press_stop_keys(progress)
        if self._active is progress and progress.ending(self.level).status is Status.CANCELED:
            async with trio.open_nursery() as tasks:
                tasks.start_soon(self._program.end_commands, progress.began_at)
                # Before the first token, Esc puts the prompt back in the box.
                tasks.start_soon(self._box.fill, "", _LAG_SECONDS)
        self._interrupting = None
        self.changes.notify()

    async def _dismiss_dialog(self) -> None:
        if self.level.blocker or not await self._box.fill("", _DRAW_SECONDS):
            await self._press(ESCAPE)

    async def _press_stop_keys(self, progress: Progress) -> None:
        if not self.level.is_at_rest:
            await self._press(ESCAPE)
        # Esc spares subagents. Ctrl-C on an empty box ends them.
        if progress.awaited & self._running_tasks and await self._box.fill("", _DRAW_SECONDS):
            await self._press(CTRL_C)
        if progress.tasks & self._running_tasks:
            await self._program.end_commands(progress.began_at)
        await self.changes.until(
            lambda: progress.is_over(self.level, self._running_tasks), _DOUBLE_PRESS_SECONDS
        )
        if self.level.state == "idle":  # the Esc was used up by the turn
            self._safe_to_press[ESCAPE] = 0.0

    async def _press(self, key: bytes) -> None:
        await trio.sleep_until(self._safe_to_press[key])
        await self._terminal.type(key)
        self._safe_to_press[key] = trio.current_time() + _DOUBLE_PRESS_SECONDS
