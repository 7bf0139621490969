"""Codex's TUI, which joins the app-server to show the thread. No execution depends on it."""

import json

import trio

from dlgt.changes import Changes
from dlgt.harness.codex.app_server import AppServer
from dlgt.harness.codex.launch import codex_command
from dlgt.harness.interface import Site
from dlgt.terminal.notices import Notice, StatusReport

_DRAW_SECONDS = 3.0


class Tui:
    def __init__(self, site: Site, server: AppServer) -> None:
        # `/new` moves the TUI to a thread with none of the Session's settings.
        self.has_wandered = False
        self._site = site
        self._server = server
        self._wanted = False
        self._state = ""
        self._changes = Changes()

    def want(self) -> None:
        self._wanted = True
        self._changes.notify()

    async def show_request(self) -> None:
        """Give the TUI a moment to draw a request, since the caller is about to see the screen."""
        self.want()
        terminal = self._site.terminal
        await terminal.changes.until(
            lambda: self._state == "blocked" and "esc to" in terminal.text().lower(), _DRAW_SECONDS
        )

    async def run(self, thread: str, model: str, head_start: float) -> None:
        """Show the thread. A TUI that a person has quit or moved comes back when next wanted."""
        site, terminal = self._site, self._site.terminal
        await self._changes.until(lambda: self._wanted, head_start)
        # A thread can only be joined once it is on disk, which naming it brings about. The name
        # also saves the model call for a title.
        await self._server.call("thread/name/set", threadId=thread, name=site.spec.title)
        arguments = ["resume", thread, "--remote", self._server.endpoint, "--no-alt-screen"]
        arguments += ["-c", f"model={json.dumps(model)}"]
        command = codex_command(site.workplace, site.spec.cwd, arguments)
        while True:
            self.has_wandered, self._state = False, ""
            size = terminal.screen.rows, terminal.screen.cols
            program = await site.workplace.processes.start_on_pty(command, *size)
            async with trio.open_nursery() as tasks:
                await tasks.start(terminal.show, program.fd, self._on_notice)
                tasks.start_soon(self._end_when_wandered, tasks.cancel_scope)
                await program.wait()
                terminal.catch_up()
                self._wanted = False
                tasks.cancel_scope.cancel()
            await site.workplace.processes.end(program)
            await self._changes.until(lambda: self._wanted)

    async def _end_when_wandered(self, scope: trio.CancelScope) -> None:
        await self._changes.until(lambda: self.has_wandered and not self._site.terminal.attached)
        scope.cancel()

    def _on_notice(self, notice: Notice) -> None:
        if isinstance(notice, StatusReport):
            self._state = notice.fields.get("state", "")
