"""One running Codex: its app-server, its thread and its TUI."""

import trio

from dlgt.harness.codex.app_server import AppServer, CallError, Message
from dlgt.harness.codex.executions import Executions
from dlgt.harness.codex.launch import thread_settings
from dlgt.harness.codex.models import list_models
from dlgt.harness.codex.tui import Tui
from dlgt.harness.interface import HarnessError, Prompt, Site
from dlgt.protocol.efforts import refusal_of_effort
from dlgt.protocol.replies import Approval

# The TUI takes a core for a fifth of a second to start, so the first turn gets going before it.
_TUI_HEAD_START_SECONDS = 0.15


class CodexWorker:
    def __init__(self, site: Site, working_sandboxes: set[str]) -> None:
        self._site = site
        self._working_sandboxes = working_sandboxes
        self._server = AppServer(site.workplace, site.spec.cwd, self._on_message)
        self._executions = Executions(site, self._server)
        self._tui = Tui(site, self._server)
        self._config_fault: str | None = None

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        async with trio.open_nursery() as tasks:
            await tasks.start(self._server.run)
            async with trio.open_nursery() as checks:
                checks.start_soon(self._check_login)
                checks.start_soon(self._check_sandbox)
                opened = await self._open_thread()
            await self._check_effort(opened["model"])
            thread = self._executions.thread = opened["thread"]["id"]
            self._site.session.identify(thread, opened["model"])
            tasks.start_soon(self._executions.watch, self._tui.show_request)
            tasks.start_soon(self._tui.run, thread, opened["model"], _TUI_HEAD_START_SECONDS)
            task_status.started()

    async def _open_thread(self) -> Message:
        settings, resume = thread_settings(self._site.spec), self._site.resume
        if resume is None:
            return await self._server.call("thread/start", **settings)
        method = "thread/fork" if resume.fork else "thread/resume"
        try:
            return await self._server.call(
                method, threadId=resume.id, excludeTurns=True, **settings
            )
        except CallError as refusal:
            # A thread that was killed before its first turn had started was never written.
            if not (resume.may_be_empty and "no rollout found" in str(refusal)):
                raise
        return await self._server.call("thread/start", **settings)

    async def _check_login(self) -> None:
        login = await self._server.call("account/read")
        if self._config_fault:  # it would go on with its defaults, and so with another provider
            raise HarnessError(f"Codex cannot read its config: {self._config_fault}")
        if login["requiresOpenaiAuth"] and not login.get("account"):
            raise HarnessError("Codex is not logged in; run `codex login`")

    async def _check_effort(self, model: str) -> None:
        """Codex 0.177.4 sends the provider any effort that it is given."""
        if effort := self._site.spec.effort:
            listed = await list_models(self._server, include_hidden=True)
            supported = next((each["efforts"] for each in listed if each["id"] == model), None)
            if reason := refusal_of_effort(model, effort, supported):
                raise HarnessError(reason)

    async def _check_sandbox(self) -> None:
        """Where it cannot start, every command fails and yet the turn completes."""
        spec, workplace = self._site.spec, self._site.workplace
        # It uses the `bwrap` on PATH if there is one. The check takes 45 ms, so a pass is kept.
        setup = f"{workplace.executable}\0{workplace.environment.get('PATH')}"
        if spec.approval is Approval.FULL or setup in self._working_sandboxes:
            return
        ran = await self._server.call(
            "command/exec",
            command=["/bin/sh", "-c", ":"],
            cwd=str(spec.cwd),
            sandboxPolicy={"type": "workspaceWrite"},
        )
        if ran["exitCode"] != 0:
            raise HarnessError(f"Codex's sandbox cannot start here: {ran['stderr'].strip()}")
        self._working_sandboxes.add(setup)

    def _on_message(self, message: Message) -> None:
        match message:
            case {"method": "thread/started", "params": {"thread": {"threadSource": "user"}}}:
                self._tui.has_wandered |= self._site.terminal.attached
            case {"method": "configWarning", "params": {"summary": str(summary), "details": why}}:
                if summary.startswith("Invalid configuration"):
                    self._config_fault = str(why)
        self._executions.on_message(message)

    async def deliver(self, prompt: Prompt) -> None:
        await self._executions.deliver(prompt)

    async def steer(self, text: str) -> bool:
        return await self._executions.steer(text)

    async def pass_notes(self) -> None:
        if notes := self._site.session.take_notes():
            await self._executions.inject(self._executions.thread, "\n\n".join(notes))

    async def has_background_work(self) -> bool:
        thread = self._executions.thread
        commands = await self._server.call("thread/backgroundTerminals/list", threadId=thread)
        return bool(commands["data"])

    async def interrupt(self) -> None:
        await self._executions.interrupt()

    async def wind_down(self) -> None:
        """During a turn, the server takes no notice of a first SIGTERM."""
        await self._executions.interrupt()

    async def close(self) -> None:
        self._server.remove_socket()

    def attachment_changed(self) -> None:
        self._tui.want()
