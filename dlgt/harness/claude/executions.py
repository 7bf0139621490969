"""Driving executions in Claude Code: delivering a prompt, seeing it end, and interrupting it."""

import re
import time
from collections.abc import Callable

import trio
from attrs import evolve

from dlgt.changes import Changes
from dlgt.core.inputs import Finished, Quiescent, Resumed, Submitted
from dlgt.harness.claude.input_box import CTRL_C, ENTER, ESCAPE, InputBox, as_typed
from dlgt.harness.claude.ledger import Ledger
from dlgt.harness.claude.narration import Narration
from dlgt.harness.claude.permissions import Permissions
from dlgt.harness.claude.progress import Progress
from dlgt.harness.claude.reports import Hook, StatusLevel
from dlgt.harness.interface import Prompt, Request, Site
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
        self._permissions = Permissions(self.changes, lambda: self.level)
        self._narration = Narration(site.session)
        self._steering = trio.Lock()
        self._has_schedules = False
        self._program: Program

    def on_status(self, report: StatusLevel) -> None:
        if report.task_id is None:
            if self.level.blocker and report.blocker != self.level.blocker:
                self._permissions.dialog_changed()
            self.level = report
            if self._active and self._active.entered and not report.is_at_rest:
                self._active.has_worked = True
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
        if hook.event == "PermissionRequest":
            is_for_person = hook.agent_id is not None and self._terminal.attached
            return {} if is_for_person else await self._permissions.hold(hook)
        self._permissions.settled(hook.batch)
        if hook.agent_id is None and (hook.event != "MessageDisplay" or not progress.last_stop):
            self._narration.on_hook(hook)
        if hook.event == "SubagentStart" and hook.agent_id:
            progress.awaited.add(hook.agent_id)
            self._ledger.follow_subagent(hook, progress.account)
        elif hook.agent_id is None and hook.prompt_id and hook.event != "MessageDisplay":
            progress.account.prompt_ids.add(hook.prompt_id)
            if hook.event in ("Stop", "StopFailure"):
                progress.last_stop, self._has_schedules = hook, hook.has_schedules
                progress.awaited |= hook.awaited_tasks & progress.tasks
        self.changes.notify()
        if progress.canceling and hook.is_notification:  # of a task that the cancel has ended
            return {"continue": False}
        if hook.event == "PostToolBatch" and progress.is_budgeted:
            await self._ledger.catch_up_with(progress.account, hook.batch)
            await self.meter()
        is_before_a_call = hook.event in ("UserPromptSubmit", "PostToolBatch") and not hook.agent_id
        if is_before_a_call and not progress.canceling and (notes := self._session.take_notes()):
            context = {"hookEventName": hook.event, "additionalContext": "\n\n".join(notes)}
            return {"hookSpecificOutput": context}
        return {}

    @property
    def has_background_work(self) -> bool:
        return bool(self._running_tasks) or self._has_schedules

    def _on_prompt(self, hook: Hook) -> None:
        if self._active is None:
            typed = self._terminal.attached and not hook.is_notification
            self._session.begin(Origin.USER if typed else Origin.PROVIDER, hook.prompt)
            self._active = self._begin(submitted=True)
        elif self._active.entered and not self._active.submitted and not hook.is_notification:
            self._active.submitted = True
            self._session.signal(Submitted())
        elif not hook.is_notification:
            self._active.is_steering = False
        self._active.last_stop = None

    def _begin(self, *, submitted: bool) -> Progress:
        account = self._ledger.open(self._session.execution_seq)
        return Progress(account, time.time(), entered=submitted, submitted=submitted)

    async def deliver(self, prompt: Prompt) -> None:
        progress = self._active = self._begin(submitted=False)
        progress.is_budgeted = prompt.token_limit is not None
        self.changes.notify()
        with trio.CancelScope() as self._delivery:
            await self._fill_box(as_typed(prompt.text))
        if self._delivery.cancel_called:
            return
        progress.entered = True
        await self._enter(prompt.text, lambda: progress.submitted or not self.level.is_at_rest)
        await self._fail_if_unheard(progress)

    async def _enter(self, text: str, is_taken: Callable[[], object]) -> None:
        await self._terminal.type(ENTER)
        # Having removed some invisible characters, it waits for Enter again. On an empty box
        # that does nothing, and no dialog can open before our hook has answered.
        pause = 0.1
        while INVISIBLE.search(text) and not await self.changes.until(is_taken, pause := pause * 2):
            await self._terminal.type(ENTER)

    async def steer(self, text: str) -> bool:
        """Enter would answer a dialog, so it is pressed only with none asked for or showing."""
        if (progress := self._active) is None:
            return False

        def is_gone() -> bool:
            return self._active is not progress or progress.canceling

        def is_asking() -> bool:
            return bool(self.level.blocker or self._permissions.is_asking)

        async with self._steering:
            await self.changes.until(lambda: progress.submitted or is_gone())
            if is_gone() or is_asking():
                return False
            progress.is_steering = True
            try:
                is_filled = await self._box.fill(as_typed(text), _LAG_SECONDS)
                self._terminal.catch_up()
                if not is_filled or is_gone() or is_asking():
                    self._box.abandon()
                    return False
                await self._enter(text, lambda: not progress.is_steering or is_asking())
                await self.changes.until(lambda: not progress.is_steering, _EDITOR_SECONDS)
            finally:
                progress.is_steering = False
                self.changes.notify()
        return True

    async def _fill_box(self, text: str) -> None:
        await self.changes.until(lambda: not self.level.blocker)
        while not await self._box.fill(text, _EDITOR_SECONDS):
            self._session.block(Request(_NO_KEYBOARD))
            await self.changes.until(lambda: self._terminal.attached)
            await self.changes.until(lambda: not self._terminal.attached and not self.level.blocker)
            self._session.signal(Resumed())

    async def _fail_if_unheard(self, progress: Progress) -> None:
        """If a whole turn goes by with no hook, no result will ever come."""

        def heard() -> bool:
            return progress.submitted or self._active is not progress

        await self.changes.until(
            lambda: heard() or progress.has_worked or not self.level.is_at_rest
        )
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
        reported: object = None
        while True:
            await self.changes.until(lambda: self._blocking() != reported or self._over())  # noqa: B023
            if self._blocking() != reported:
                reported = await self._report_dialog()
            elif progress := self._over():
                await self._settle(progress)

    def _blocking(self) -> tuple[Progress, Blocker, Request | None] | None:
        if self._active and (blocker := self.level.blocker):
            return self._active, blocker, self._permissions.current
        if self._active and (request := self._permissions.unshown):
            return self._active, request.blocker, request
        return None

    def on_attachment(self) -> None:
        if self._terminal.attached:
            self._permissions.show_all()
        self.changes.notify()

    def _over(self) -> Progress | None:
        progress = self._active
        if progress is None or progress is self._interrupting:
            return None
        return progress if progress.is_over(self.level, self._running_tasks) else None

    async def _report_dialog(self) -> object:
        """Returns what it has reported, which may already be out of date."""
        self._session.signal(Resumed())
        if (blocking := self._blocking()) is None:
            return None
        _, blocker, request = blocking
        if request is None and blocker.kind != "dialog":  # its hook may be a moment behind
            await self.changes.until(lambda: self._blocking() != blocking, _LAG_SECONDS)
        # The report comes before the frame, and the caller is about to be shown the screen.
        await self._terminal.changes.until(
            lambda: self._blocking() != blocking or DIALOG_FOOTER.search(self._terminal.text()),
            _DIALOG_SECONDS if self.level.blocker else 0,
        )
        if self._blocking() == blocking:
            self._session.block(request or Request(blocker))
        return blocking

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
        self._permissions.settled()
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
            is_watched = self._active is not None and self._active.is_budgeted
            if (account.closed or final or is_watched) and account.usage() != account.reported:
                account.reported = account.usage()
                self._session.meter(account.execution_seq, account.reported)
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
