"""The dashboard: what it listens to, and what its keys do."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, Static

from dlgt.cli.human import escape
from dlgt.cli.top import cells, memory
from dlgt.cli.top.dialogs import Choose, Dialog, Write, describe
from dlgt.cli.top.farm import Farm, group_of
from dlgt.cli.top.feed import Feed
from dlgt.cli.top.live import LiveView
from dlgt.cli.top.table import SessionTable
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Pending, Session, State

# A key that is held down passes over Sessions without fetching their screens.
_DWELL_SECONDS = 0.05
_PATIENCE_SECONDS = 10
_LIVE = ("blocked", "busy", "idle", "asleep")
_APPLIES_TO = {
    **dict.fromkeys(("attach", "send", "stop"), _LIVE),
    "answer": ("blocked",),
    "cancel": ("blocked", "busy"),
    "sleep": ("idle",),
}
_KEYS = {"attach": "enter", "answer": "a", "send": "s", "cancel": "c", "sleep": "z", "stop": "x"}
_KEYS |= {"find": "slash", "quit": "q"}
_WRITING_KEYS = {"enter": "send", "ctrl+j": "new line"}


def _address(session: Session) -> str:
    """Until the provider has named the conversation, only the alias reaches it."""
    return session.alias if session.state is State.STARTING else session.id


class Top(App[DlgtError]):
    """It exits with an error if it loses the daemon."""

    TITLE = "dlgt top"
    CSS_PATH = "top.tcss"
    ENABLE_COMMAND_PALETTE = False
    # With priority, each key is dealt with before the next is read, however fast they come.
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, action, action, priority=True) for action, key in _KEYS.items()),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, environment: Mapping[str, str], *, spawn: bool = True) -> None:
        super().__init__()
        self.farm = Farm()
        self.table = SessionTable(self.farm)
        self.live = LiveView()
        self._totals = Static(id="totals")
        self._environment = environment
        self._feed = Feed(environment=environment, spawn=spawn)
        self._watched: tuple[int, str] | None = None
        self._group: str | None = None
        self._unmeasured: set[int] = set()
        self._has_unmeasured = asyncio.Event()
        self._refused_prompts: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        yield from (self._totals, self.table, self.live, Footer())

    def get_key_display(self, binding: Binding) -> str:
        return binding.key.replace("slash", "/")

    def on_mount(self) -> None:
        # It only moves the times on, and only while there are any.
        self._clock = self.set_interval(1, self.table.refresh, pause=True)
        self._follow_rows()
        self._measure_memory()

    def on_unmount(self) -> None:
        self._feed.close()

    @work
    async def _follow_rows(self) -> None:
        try:
            async with self._feed.rows() as updates:
                async for update in updates:
                    self.farm.update(update.rows)
                    self._unmeasured |= {row.key for row in update.rows if row.keepers}
                    self._has_unmeasured.set()
                    self.table.rearrange()
                    self._show_totals()
                    is_working = any(row.began_at_ms for row in self.farm.rows.values())
                    self._clock.resume() if is_working else self._clock.pause()
        except DlgtError as error:
            self.exit(error)

    @work
    async def _measure_memory(self) -> None:
        while await self._has_unmeasured.wait():
            self._has_unmeasured.clear()
            rows, keys, self._unmeasured = self.farm.rows, self._unmeasured, set()
            if keepers := {key: rows[key].keepers for key in keys & rows.keys()}:
                self.farm.note_memory(await asyncio.to_thread(memory.measure, keepers))
                self.table.refresh()
                self._show_totals()
                await asyncio.sleep(1)  # the kernel takes milliseconds over each large process

    def _show_totals(self) -> None:
        totals = cells.totals(self.farm)
        if self.table.wanted:
            totals.append(f"   / {cells.one_line(self.table.wanted)}", "magenta")
        self._totals.update(totals, layout=False)

    def on_session_table_changed(self) -> None:
        if not self.is_running:
            return
        row = self.table.selected
        if (group := group_of(row) if row else None) != self._group:
            self._group = group
            self.screen_stack[0].refresh_bindings()
        if (watched := (row.key, _address(row.session)) if row else None) != self._watched:
            self._watched = watched
            self.live.border_title = cells.caption(row, self._environment.get("HOME", "/"))
            self.live.show([])
            self._follow_screen()

    @work(exclusive=True, group="screen")
    async def _follow_screen(self) -> None:
        await asyncio.sleep(_DWELL_SECONDS)
        if self._watched:
            with contextlib.suppress(DlgtError):  # it never started, or has been deleted
                async with self._feed.screens(self._watched[1]) as screens:
                    async for screen in screens:
                        self.live.show(screen.lines)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in _KEYS and len(self.screen_stack) > 1:
            return False
        group = group_of(row) if (row := self.table.selected) else None
        return action not in _APPLIES_TO or group in _APPLIES_TO[action] or None

    @property
    def _selected(self) -> Session:
        assert self.table.selected
        return self.table.selected.session

    def _complain(self, message: str) -> None:
        self.notify(escape(message), severity="error", timeout=8, markup=False)

    @work
    async def _perform(self, call: Callable[[], Awaitable[object]]) -> None:
        try:
            await call()
        except DlgtError as error:
            self._complain(error.message)

    async def _ask[T](self, dialog: Dialog[T], then: Callable[[T], Awaitable[object]]) -> None:
        def on_reply(reply: T | None) -> None:
            if reply is not None:
                self._perform(partial(then, reply))

        await self.push_screen(dialog, on_reply)

    def action_attach(self) -> None:
        argv = [sys.executable, "-Pm", "dlgt", "attach", "--human", _address(self._selected)]
        with self.suspend():
            ran = subprocess.run(argv, env=self._environment, stderr=subprocess.PIPE)
        if ran.returncode:
            self._complain(ran.stderr.decode(errors="replace").strip())

    async def action_answer(self) -> None:
        session = self._selected
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):  # keys wait meanwhile
                waiting = await self._feed.approvals(session.id, full=True)
        except (DlgtError, TimeoutError) as error:
            self._complain(str(error) or "the daemon does not answer")
            return
        for pending in waiting:
            await self._show_request(f"{session.alias}: {pending.kind}", pending)

    async def _show_request(self, title: str, pending: Pending) -> None:
        """The answer names the request that was shown, so the daemon refuses it for any other."""
        answer = partial(self._feed.answer, pending.session_id, pending.request)
        if not pending.answerable:
            self._complain("this can be answered only in its terminal; enter attaches")
        elif pending.kind == "question":
            keys = _WRITING_KEYS | {"enter": "answer, or decline if empty"}
            dialog = Write(title, keys, body=describe(pending))
            await self._ask(dialog, lambda text: answer(text=text) if text else answer("deny"))
        else:
            choice = Choose(title, describe(pending), yes="allow", no="deny")
            await self._ask(choice, lambda allow: answer("allow" if allow else "deny"))

    async def action_send(self) -> None:
        async def send(prompt: str) -> None:
            try:
                await self._feed.send(_address(session), prompt, delivery="queue")
            except DlgtError:
                self._refused_prompts[session.alias] = prompt
                raise

        session = self._selected
        draft = self._refused_prompts.pop(session.alias, "")
        await self._ask(Write(f"Send to {session.alias}", _WRITING_KEYS, draft), send)

    async def _confirm(
        self, verb: str, effect: str, call: Callable[[str], Awaitable[object]]
    ) -> None:
        session = self._selected
        dialog = Choose(f"{verb} {session.alias}?", Text(effect), yes=verb.lower())
        await self._ask(dialog, lambda _: call(_address(session)))

    async def action_cancel(self) -> None:
        await self._confirm("Cancel", "Its execution ends; the Session stays.", self._feed.cancel)

    async def action_stop(self) -> None:
        await self._confirm("Stop", "Its processes end. It can be resumed.", self._feed.stop)

    def action_sleep(self) -> None:
        self._perform(partial(self._feed.sleep, self._selected.id))

    async def action_find(self) -> None:
        async def find(wanted: str) -> None:
            self.table.wanted = wanted.strip()
            self.table.rearrange()
            self._show_totals()

        keys = {"enter": "find, or show all if empty"}
        await self._ask(Write("Find by alias, title, id or state", keys), find)
