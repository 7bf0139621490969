"""The adapter's parts in one process: a shared connection, the prompt line and the registry."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import trio
import trio.testing
from hypothesis import given
from hypothesis import strategies as st

from dlgt.core.inputs import Finished
from dlgt.core.rows import StableRows
from dlgt.core.spec import Spec
from dlgt.harness.acp.connection import Connection
from dlgt.harness.acp.console import Console
from dlgt.harness.acp.dialect import Dialect
from dlgt.harness.acp.harness import AcpHarness
from dlgt.harness.acp.keys import LineEditor
from dlgt.harness.acp.worker import AcpWorker
from dlgt.harness.interface import Decision, HarnessError, Prompt, Request
from dlgt.jsonrpc import Peer
from dlgt.protocol.replies import Blocker
from dlgt.terminal.output import Terminal


def new_terminal():
    return Terminal(StableRows(), lambda: None)


class SharedAgent:
    """The far end of one connection. It answers a prompt only when the test says so."""

    def __init__(self):
        self.fds = (*os.pipe(), *os.pipe())
        self.connection = Connection(self.fds[0], self.fds[3])
        self.peer = Peer(self.fds[2], self.fds[1], self._on_message)
        self.prompts = {}
        self.failures = {}

    def _on_message(self, message):
        if message.method == "session/new":
            self.peer.reply(message, {"sessionId": Path(message.params["cwd"]).name})
        elif message.method == "session/prompt":
            self.prompts[message.params["sessionId"]] = message

    def answer(self, name, text):
        update = {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}
        self.peer.notify("session/update", {"sessionId": name, "update": update})
        self.peer.reply(self.prompts.pop(name), {"stopReason": "end_turn"})

    async def host(self, name, task_status):
        connection = self.connection

        class Sharing(Dialect):
            async def connect(self, tasks):
                return connection

        spec, session = Spec(title=name, cwd=Path("/", name)), Mock(take_notes=list)
        site = SimpleNamespace(spec=spec, resume=None, terminal=new_terminal(), session=session)
        worker = AcpWorker(site, Sharing("shared", (), spec, None))
        try:
            async with trio.open_nursery() as tasks:
                await tasks.start(worker.run)
                await worker.deliver(Prompt("hi"))
                task_status.started(worker)
        except* HarnessError as errors:
            self.failures[name] = repr(errors)


@pytest.fixture
async def shared():
    agent = SharedAgent()
    async with trio.open_nursery() as agent.tasks:
        agent.tasks.start_soon(agent.peer.run)
        agent.tasks.start_soon(agent.connection.peer.run)
        yield agent
        agent.tasks.cancel_scope.cancel()
    for fd in agent.fds:
        os.close(fd)


def answers(worker):
    signals = [call.args[0] for call in worker.site.session.signal.call_args_list]
    return [signal.text for signal in signals if isinstance(signal, Finished)]


async def test_a_cancel_that_is_never_answered_fails_one_session_of_a_shared_agent(
    shared, autojump_clock
):
    deaf, other = [await shared.tasks.start(shared.host, name) for name in ("deaf", "other")]
    await deaf.interrupt()
    await trio.sleep(11)
    assert "did not answer a cancel" in shared.failures.pop("deaf")
    shared.answer("deaf", "too late")
    shared.answer("other", "mine")
    await trio.testing.wait_all_tasks_blocked()
    assert (answers(deaf), answers(other), shared.failures) == ([], ["mine"], {})
    assert list(shared.connection.routes) == ["other"]


async def test_losing_a_shared_agent_fails_each_of_its_sessions(shared):
    for name in "ab":
        await shared.tasks.start(shared.host, name)
    shared.connection.lose(HarnessError("it exited"))
    await trio.testing.wait_all_tasks_blocked()
    assert ["it exited" in shared.failures[name] for name in "ab"] == [True, True]


@pytest.fixture
async def seat():
    terminal, listener = new_terminal(), Mock()
    terminal.resize(10, 40)
    terminal.attached = True
    console = Console(terminal, listener)
    console.redraw()
    return console, terminal, listener


async def test_streamed_text_wraps_above_the_draft_and_a_detach_leaves_only_the_text(seat):
    console, terminal, _ = seat
    console.on_keys(b"x" * 100 + b" draft")
    for piece in ("漢" * 15, "漢" * 10, " end"):
        console.say(piece)
    rows = ["漢" * 20, "漢" * 5 + " end"]
    assert terminal.text().split("\n") == [*rows, "prompt> " + "x" * 25 + " draft"]
    terminal.attached = False
    console.redraw()
    console.say("!")
    assert terminal.text().split("\n") == [rows[0], rows[1] + "!"]


async def test_a_line_meant_for_an_answered_request_does_not_answer_the_next(seat):
    console, _, listener = seat
    first, second = (Request(Blocker("permission", command)) for command in ("ls", "rm -r"))
    console.show_request(first)
    console.show_request(None)
    console.show_request(second)
    console.on_keys(b"y\r")
    listener.on_decision.assert_not_called()
    console.on_keys(b"maybe\r\x15n too risky\r")
    listener.on_decision.assert_called_once_with(second, Decision(False, "too risky"))


@given(st.integers(2, 40))
def test_a_paste_keeps_its_lines_however_it_is_split(cut):
    typed, editor = "\x1b[200~é\tone\rtwo\x1b[201~\x1b[A wrong\x17x\x7f!".encode(), LineEditor()
    cut -= typed[:cut].endswith(b"\x1b") and cut > 20  # a lone ESC outside a paste is that key
    assert [*editor.feed(typed[:cut]), *editor.feed(typed[cut:])] == []
    assert editor.text == "é\tone\ntwo !"


@pytest.mark.parametrize(
    ("command", "is_opencode"),
    [
        ("/opt/bin/opencode acp", True),
        ("npx --yes opencode-ai@latest acp", True),
        ("other --backend opencode", False),
    ],
)
def test_a_known_agent_is_recognised_in_a_configured_command(command, is_opencode):
    known = AcpHarness("opencode", ["opencode", "acp"]).capabilities.abilities
    assert (AcpHarness("mine", command.split()).capabilities.abilities == known) == is_opencode


PACKAGE = """
import sys
from dlgt.harness.acp.harness import AcpHarness

def harness():
    return AcpHarness("added", [sys.executable, "-m", "dlgt.testing.standins.acp"])
"""


def test_a_package_adds_a_harness_and_a_broken_one_spoils_nothing(dlgt):
    (package := dlgt.root / "added-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: added\nVersion: 1\n")
    points = "[dlgt.harnesses]\nadded = added:harness\nbroken = missing:harness\n"
    (package / "entry_points.txt").write_text(points)
    (dlgt.root / "added.py").write_text(PACKAGE)
    environment = dlgt.environment | {"PYTHONPATH": str(dlgt.root)}
    with dlgt.start("server", "--foreground", env=environment) as daemon:
        try:
            assert json.loads(daemon.stdout.readline())["ok"]
            ran = dlgt.cli("run", "--harness", "added", "--", "SAY:plugged in")
            assert ran["result"]["final_text"] == "plugged in"
            assert dlgt.cli("harnesses")["harnesses"][-1]["id"] == "added"
            assert "missing" in dlgt.cli("run", "--harness=broken", "--", "hi")["error"]["message"]
            assert "mean added" in dlgt.cli("run", "--harness=adde", "--", "hi")["error"]["message"]
        finally:
            daemon.terminate()


def test_a_built_in_name_loads_no_entry_points_and_no_other_harness():
    script = (
        "import sys, dlgt.daemon.main, dlgt.harness.registry as registry\n"
        "registry._entry_points = None\n"
        "registry.find_harness('codex', {})\n"
        "print([name for name in sys.modules if name.startswith('dlgt.harness.acp')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[]\n"
