"""`dlgt mcp`, through the SDK's client."""

import contextlib
import json
import os
import re
import shlex
import sys

import pytest
import trio
from mcp import ClientSession, StdioServerParameters, stdio_client

from dlgt.testing.rig import Rig

CONFIG = """\
[profiles.review]
harness = "codex"
use_when = "a <diff>"

[callers.codex]
profiles.review = { harness = "claude" }
"""


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        rig.environment["DLGT_CONFIG"] = str(rig.root / "config.toml")
        (rig.root / "config.toml").write_text(CONFIG)
        yield rig


class Server:
    def __init__(self, session):
        self.session = session

    async def __call__(self, tool, on_progress=None, /, **arguments):
        reply = await self.session.call_tool(tool, arguments, progress_callback=on_progress)
        document = json.loads(reply.content[0].text)
        assert reply.is_error is not document["ok"]
        return document

    async def until_done(self, reply):
        """As a model would, by doing what `next` says."""
        while reply.get("pending"):
            reply = await self("wait", **json.loads(re.search(r"\{.*\}", reply["next"])[0]))
        return reply


@contextlib.asynccontextmanager
async def serving(rig, *options):
    command = StdioServerParameters(
        command="dlgt", args=["mcp", *options], env=rig.environment, cwd=rig.work
    )
    async with stdio_client(command) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield Server(session)


async def test_a_conversation_uses_every_tool(rig):
    async with serving(rig, "--caller=codex") as call:
        tools = {tool.name: tool for tool in (await call.session.list_tools()).tools}
        assert list(tools) == ["delegate", "wait", "read", "list", "answer", "cancel", "stop"]
        assert "<use-when>a &lt;diff&gt;</use-when>" in tools["delegate"].description

        first = await call("delegate", profile="review", prompt="SAY:one", model="", cwd=None)
        session = first["session_id"]
        assert (session[:7], first["results"][0]["final_text"]) == ("claude:", "one")
        assert "next" not in first

        reply = await call("delegate", session=session, prompt=f"SAY:{'é' * 30_000}")
        piece, text = reply["results"][0], ""
        while text := text + piece["final_text"]:
            assert len(piece["final_text"].encode()) <= 24_000
            if "next" not in reply:
                break
            assert f"execution 2 and offset {len(text)}" in reply["next"]
            reply = await call("read", session=session, execution=2, offset=len(text))
            piece = reply["result"]
        assert text == "é" * 30_000
        assert (await call("read", session=session, execution=1))["result"]["final_text"] == "one"
        assert (await call("read", session=session, execution=3))["error"]["code"] == "NOT_FOUND"

        options = {"harness": "codex", "approval": "manual", "keep": True}
        blocked = await call("delegate", prompt="BASH:echo hi\nSAY:ran", **options)
        session, (asked,) = blocked["session_id"], blocked["approvals"]
        assert blocked["ok"] and "echo hi" in asked["summary"]
        await call("answer", session=session, request=asked["request"], decision="allow")
        assert (await call.until_done(blocked))["results"][0]["final_text"] == "ran"

        await call("delegate", session=session, prompt="HANG", detach=True)
        assert [each["id"] for each in (await call("list"))["sessions"]] == [session]
        assert (await call("cancel", session=session))["result"]["status"] == "canceled"
        failed = await call("wait", sessions=[session])
        assert (failed["error"]["code"], failed["results"][0]["execution_seq"]) == (
            "EXECUTION_FAILED",
            2,
        )
        assert (await call("stop", session=session))["session_id"] == session

        said = []

        async def on_progress(step, total, message):
            said.append(message)
            if "cat fifo" in message:
                await trio.Path(rig.work / "fifo").write_text("done")

        os.mkfifo(rig.work / "fifo")
        options = {"harness": "api", "model": "openai/scripted"}  # the stand-ins report no calls
        reply = await call("delegate", on_progress, prompt="BASH:cat fifo", **options)
        assert said[0] == f"{reply['alias']} has the task"
        assert reply["results"][0]["final_text"].startswith("Tool said: done")


async def test_a_wait_returns_in_time_and_bad_calls_are_named(rig):
    async with serving(rig, "--wait=100ms") as call:
        asked = {"profile": "review", "prompt": "GATE:mcp\nSAY:late", "request_id": "once"}
        assert "differs by caller" in (await call("delegate", **asked))["error"]["message"]
        for _ in range(2):
            reply = await call("delegate", caller="claude", **asked)
            assert (reply["ok"], reply["pending"]) == (True, ["once"])
        rig.model.open_gate("mcp")
        assert (await call.until_done(reply))["results"][0]["final_text"] == "late"
        assert rig.model.prompts().count(asked["prompt"]) == 1

        slow = await call("delegate", harness="codex", model="scripted", effort="x", prompt="hi")
        assert (await call.until_done(slow))["error"]["code"] == "LAUNCH_FAILED"

        for arguments, said in [
            ({"approval": "full"}, "approval: 'full' is not one of"),
            ({"env": {"A": "b"}}, "'env' was unexpected"),
            ({"keep": "yes"}, "keep: 'yes' is not of type 'boolean'"),
            ({"prompt": "\x1b[201~"}, "ESC"),
        ]:
            refused = await call("delegate", **{"harness": "codex", "prompt": "hi"} | arguments)
            assert said in refused["error"]["message"]
        assert "did you mean wait?" in (await call("wiat"))["error"]["message"]


async def test_a_retry_after_the_daemon_dies_does_not_run_the_work_again(dlgt):
    async def kill_the_daemon(*progress):
        await trio.to_thread.run_sync(dlgt.model.wait_for, "HANG")
        dlgt.daemon().kill()

    async with serving(dlgt) as call:
        lost = await call("delegate", kill_the_daemon, harness="codex", prompt="HANG")
        # It is in the hint; or in the result, if the wait had yet to be sent.
        request_id = re.search(r"mcp-\w+", json.dumps(lost))[0]
        again = await call("delegate", harness="codex", prompt="HANG", request_id=request_id)
        assert again["results"][0]["status"] == "interrupted"
        assert dlgt.model.prompts() == ["HANG"]


WORKER = """
import json, subprocess
server = subprocess.Popen("env -u DLGT_HOME -u DLGT_LAUNCH dlgt mcp".split(), stdin=-1, stdout=-1)
def ask(method, **params):
    line = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    server.stdin.write(json.dumps(line).encode() + b"\\n")
    server.stdin.flush()
    return json.loads(server.stdout.readline())["result"]
def call(name, **arguments):
    reply = json.loads(ask("tools/call", name=name, arguments=arguments)["content"][0]["text"])
    print(reply["error"]["code"] if "error" in reply else reply["session_id"])
client = {"name": "worker", "version": "1"}
ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
call("delegate", profile="unguarded", prompt="hi")
call("delegate", harness="codex", cwd="..", prompt="hi")
call("answer", session="@other", request=1, decision="allow")
call("stop", session="@other")
call("delegate", harness="codex", prompt="hi")
server.communicate()
print(server.returncode)
"""


def test_a_guarded_workers_server_has_only_its_rights_even_without_its_variables(dlgt):
    dlgt.environment["DLGT_HOME"] = str(dlgt.root / "elsewhere")
    (config := dlgt.home / ".config/dlgt/config.toml").parent.mkdir()
    config.write_text('[profiles.unguarded]\nharness = "codex"\napproval = "full"')
    (dlgt.work / "worker.py").write_text(WORKER)
    dlgt.new("hi", "codex", alias="@other")
    worker = dlgt.new(f"BASH:{shlex.quote(sys.executable)} worker.py", "codex")
    *refusals, child, status = dlgt.result(worker)["final_text"].split()[-6:]
    assert (refusals, status) == (["FORBIDDEN"] * 4, "0")
    assert dlgt.cli("show", child)["session"]["parent"] == worker
    assert not (dlgt.home / ".dlgt").exists()
