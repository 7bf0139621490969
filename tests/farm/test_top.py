"""The dashboard, driven by Textual's pilot against a real daemon."""

import asyncio
import contextlib
import inspect
from pathlib import Path
from types import SimpleNamespace

from attrs import evolve
from textual import events

from dlgt.cli.top import cells
from dlgt.cli.top.app import Top
from dlgt.cli.top.dialogs import describe
from dlgt.cli.top.farm import Farm
from dlgt.client.decoding import decode
from dlgt.protocol.overview import Row
from dlgt.protocol.replies import Blocker, Session, State
from tests.farm.watching import answered, attached, until_asleep


class Watched(Top):
    CSS_PATH = Path(inspect.getfile(Top)).with_name(Top.CSS_PATH)

    def post_display_hook(self):
        self.painted.set()

    def text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    async def shows(self, *texts, there=True):
        while any((text in self.text()) != there for text in texts):
            self.painted.clear()
            try:
                await asyncio.wait_for(self.painted.wait(), 30)
            except TimeoutError:
                raise AssertionError(f"waited for {texts} in:\n{self.text()}") from None

    def types_at_once(self, *keys):
        for key in keys:
            self.post_message(events.Key(key, key if len(key) == 1 else None))


@contextlib.asynccontextmanager
async def watching(rig):
    app = Watched(rig.environment)
    app.painted = asyncio.Event()
    async with app.run_test(size=(130, 40), notifications=True) as pilot:
        yield app, pilot


def on_asyncio(test):
    """Textual does not run on trio."""

    def run(**fixtures):
        asyncio.run(test(**fixtures))

    run.__signature__ = inspect.signature(test)
    return run


def row(key, state=State.IDLE, parent=None, **fields):
    session = {"id": f"claude:{key}", "alias": f"@s{key}", "title": "t", "harness": "claude"}
    session |= {"cwd": "/", "model": None, "effort": None, "approval": "auto", "state": state}
    session |= {"auto_approve": True, "created_at_ms": key, "updated_at_ms": key}
    figures = {"began_at_ms": None, "tokens": 0, "cost_usd": None, "keepers": []}
    session = evolve(decode(session, Session), **fields)
    return Row(key=key, parent_key=parent, session=session, attached=False, **figures)


def test_a_family_is_as_urgent_as_its_most_urgent_member():
    farm = Farm()
    farm.update([row(1, asleep=True), row(2), row(3, State.BUSY), row(4, State.FAILED)])
    farm.update([row(5, asleep=True), row(6, parent=5), row(7, parent=5), row(9, parent=99)])
    farm.update([row(8, State.BLOCKED, parent=7)])
    drawn = [entry.branch + entry.row.session.alias for entry in farm.entries()]
    assert drawn == ["@s5", "├ @s7", "│ └ @s8", "└ @s6", "@s3", "@s2", "@s9", "@s1", "@s4"]
    assert [entry.row.key for entry in farm.entries("ASLEEP")] == [1, 5]


def test_only_the_latest_to_end_are_kept():
    farm = Farm()
    farm.update([row(0), *(row(key, State.STOPPED) for key in range(1, 101))])
    assert sorted(farm.rows) == [0, *range(81, 101)]


def test_controls_and_hidden_characters_are_spelled_out():
    text = "a\x1b]52;c;eA==\x07\u202e\nb"
    farm = Farm()
    farm.update([row(1, State.BLOCKED, blocked_on=Blocker("permission", text))])
    assert cells.line(*farm.entries(), 0, 12).plain.endswith(r"a\x1b]52;c;eA==\x07\u202e ↵ b")
    pending = SimpleNamespace(summary="ls\u200b", detail={"input": {"\x9b": [text]}})
    shown = describe(pending).plain.split("\n")
    assert shown == [r"ls\u200b", "", r"input.\x9b.1: a\x1b]52;c;eA==\x07\u202e", "b"]


@on_asyncio
async def test_it_follows_a_session_through_send_cancel_sleep_and_stop(dlgt):
    async with watching(dlgt) as (app, pilot):
        await app.shows("No Sessions")
        await pilot.press("enter", "a", "s", "c", "z", "x", "down")
        markup = "[bold]as[/] [@click=app.quit]written[/"
        session = answered(dlgt, f"SAY:said {markup}", alias="@one", title=f"titled {markup}")
        await app.shows("1 idle", f"titled {markup}", f"said {markup}", "127", "<$0.01", " MiB")

        app.types_at_once("s", *"xyq", "ctrl+j", *"HANG", "enter")
        await app.shows("1 busy", "0:01")
        assert dlgt.model.prompts()[-1] == "xyq\nHANG"
        await pilot.press("x", "n", "c")
        await app.shows("Cancel @one?")
        await pilot.press("y")
        await app.shows("1 idle")
        assert dlgt.result(session)["status"] == "canceled"

        with attached(dlgt, session):
            await app.shows("attached  titled")
            await pilot.press("s")
            app.post_message(events.Paste("SAY:awake\n\tagain"))
            await app.shows("SAY:awake")
            await pilot.press("enter")
            await app.shows("a person is attached")
        await pilot.press("z")
        await app.shows("1 asleep")
        await app.shows(" MiB", there=False)
        until_asleep(dlgt, session)
        await pilot.press("s", "enter")  # the prompt that was refused
        await app.shows("> SAY:awake", "1 idle")
        assert dlgt.result(session)["final_text"] == "awake"
        assert dlgt.model.prompts()[-1] == "SAY:awake\n\tagain"

        await pilot.press("x")
        await app.shows("Stop @one?")
        await pilot.press("y")
        await app.shows("stopped")
        dlgt.cli("server", "stop")
        await app.workers.wait_for_complete([w for w in app.workers if w.name == "_follow_rows"])
    assert app.return_value.code == "RPC_UNAVAILABLE"


@on_asyncio
async def test_an_answer_goes_only_to_the_request_that_was_seen_whole(dlgt):
    def request():
        return dlgt.settle(session)["session"]["blocked_on"]["request"]

    session = dlgt.new("BASH:touch first", approval="manual")
    async with watching(dlgt) as (app, pilot):
        await app.shows("permission: touch first")
        await pilot.press("a")
        await app.shows("y allow")
        dlgt.call("approval.answer", session=session, request=(stale := request()), decision="deny")
        dlgt.result(session)
        dlgt.send(session, f"BASH:echo {'padding ' * 400}; touch second")
        current = request()
        await pilot.press("y")
        await app.shows(f"request {stale} is not waiting", "permission: echo padding")

        await pilot.press("a")
        await app.shows("y allow")
        await pilot.press("y")
        await app.shows("; touch second")
        assert request() == current and list(dlgt.work.iterdir()) == []
        await pilot.press("y")
        await app.shows("1 idle")
        assert [path.name for path in dlgt.work.iterdir()] == ["second"]

        dlgt.send(session, "ASK")
        await app.shows("question: Which colour?")
        app.types_at_once("a", *"red", "enter")
        await app.shows("Tool said: answered")


@on_asyncio
async def test_of_a_thousand_rows_only_those_in_view_are_drawn(dlgt, monkeypatch):
    drawn, line = set(), cells.line
    monkeypatch.setattr(cells, "line", lambda e, *rest: drawn.add(e.row.key) or line(e, *rest))
    async with watching(dlgt) as (app, pilot):
        app.farm.update(row(key) for key in range(1, 1001))
        app.table.rearrange()
        await pilot.press("end")
        await app.shows("▌@s1000 ")
        app.farm.update([row(1000, State.BLOCKED)])
        app.table.rearrange()
        await app.shows("▌@s1000 ", " @s1 ")
        assert len(drawn) < 40
        app.types_at_once("slash", *"@S77", "enter")
        await app.shows("▌@s77 ", " @s779 ")


def test_it_needs_a_terminal(dlgt):
    assert dlgt.cli("top")["error"]["message"] == "top needs a terminal"
