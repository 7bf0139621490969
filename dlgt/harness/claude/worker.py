"""One running Claude Code: starting it, and turning what it reports into signals."""

import re
import secrets
from functools import partial

import trio

from dlgt.harness.claude.executions import DIALOG_FOOTER, Executions
from dlgt.harness.claude.hooks import answer_hooks, read_fifo
from dlgt.harness.claude.input_box import InputBox
from dlgt.harness.claude.launch import prepare_command
from dlgt.harness.claude.ledger import Ledger
from dlgt.harness.claude.reports import Hook, StatusLevel
from dlgt.harness.claude.trust import trust
from dlgt.harness.interface import HarnessError, Prompt, Site
from dlgt.process.tree import Program
from dlgt.terminal.notices import Notice, PasteEnabled, StatusReport

_HOOK_SECONDS = 10
_KEY_ON_SCREEN = re.compile(r"sk-ant-\S+")


class ClaudeWorker:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._terminal = site.terminal
        self._box = InputBox(site.terminal, site.workplace.directory)
        self._ledger = Ledger()
        self._executions = Executions(site, self._box, self._ledger)
        self._conversation_started = trio.Event()

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        site, terminal = self._site, self._terminal
        secret, fifo = secrets.token_hex(16), site.workplace.directory / "hooks.fifo"
        await trio.to_thread.run_sync(trust, site.spec.cwd, site.workplace.environment)
        async with trio.open_nursery() as tasks:
            listen = partial(trio.serve_tcp, port=0, host="127.0.0.1")
            listeners = await tasks.start(listen, partial(answer_hooks, secret, self._on_hook))
            await tasks.start(read_fifo, fifo, self._on_hook)
            url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}/"
            command = prepare_command(site, url, secret, fifo, self._box.editor)
            size = terminal.screen.rows, terminal.screen.cols
            program = await site.workplace.processes.start_on_pty(command, *size)
            await tasks.start(terminal.show, program.fd, self._on_notice)
            tasks.start_soon(self._fail_on_exit, program)
            tasks.start_soon(self._executions.watch, program)
            await self._reach_prompt()
            task_status.started()

    async def _fail_on_exit(self, program: Program) -> None:
        how = await program.wait()
        self._terminal.catch_up()
        # Once a conversation is on the screen, that is no explanation, and may be private.
        started = self._conversation_started.is_set()
        raise (
            HarnessError(f"Claude Code {how}") if started else self._explained(f"Claude Code {how}")
        )

    async def _reach_prompt(self) -> None:
        executions = self._executions

        def at_dialog() -> bool:
            """Most dialogs at start-up come with no hook and no status report."""
            rows = self._terminal.screen.live_rows()
            return bool(rows and DIALOG_FOOTER.search(rows[-1]))

        await self._terminal.changes.until(lambda: executions.level.is_at_rest or at_dialog())
        if not executions.level.is_at_rest:
            raise self._explained("Claude Code stopped at a dialog; run it by hand to answer it")
        if any(row.endswith("run /login") for row in self._terminal.screen.live_rows()[-3:]):
            raise self._explained("Claude Code is not logged in")
        with trio.move_on_after(_HOOK_SECONDS):
            await self._conversation_started.wait()
            return
        raise self._explained("Claude Code does not run dlgt's hooks; a policy may forbid them")

    def _explained(self, what: str) -> HarnessError:
        screen = _KEY_ON_SCREEN.sub("[hidden]", self._terminal.text())
        return HarnessError(f"{what}:\n{screen}" if screen else what)

    def _on_notice(self, notice: Notice) -> None:
        if isinstance(notice, PasteEnabled):
            self._box.editor_returned()
        elif isinstance(notice, StatusReport):
            self._executions.on_status(StatusLevel.parse(notice.fields))

    async def _on_hook(self, hook: Hook) -> dict[str, object]:
        self._terminal.catch_up()
        if hook.event is None:
            await self._executions.on_status_line(hook)
            return {}
        if hook.agent_id is None:
            self._site.session.identify(hook.session_id, hook.model)
            self._ledger.follow(hook.transcript)
            self._conversation_started.set()
        return await self._executions.on_hook(hook)

    async def deliver(self, prompt: Prompt) -> None:
        await self._executions.deliver(prompt)

    async def steer(self, text: str) -> bool:
        return await self._executions.steer(text)

    async def pass_notes(self) -> None:
        """They go in the reply to the next hook that comes before a model call."""

    async def has_background_work(self) -> bool:
        return self._executions.has_background_work

    async def interrupt(self) -> None:
        await self._executions.interrupt()

    async def wind_down(self) -> None:
        """On SIGTERM Claude Code ends its commands and writes out its transcript."""

    async def close(self) -> None:
        await self._executions.meter(final=True)

    def attachment_changed(self) -> None:
        self._box.touched = True
        self._box.unstage()
        self._executions.on_attachment()
