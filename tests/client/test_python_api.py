"""`dlgt.Client` and `dlgt.AsyncClient`."""

import asyncio
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trio

import dlgt as api
from dlgt.client.calls import Call
from dlgt.daemon.methods.table import METHODS
from dlgt.protocol import replies
from dlgt.protocol.envelope import PRIVATE_METHODS
from dlgt.protocol.errors import CODES
from dlgt.testing.rig import Rig

PAGE = Path(__file__).parents[2] / "docs" / "python.md"
CONFIG = """\
[profiles.review]
harness = "codex"
effort = "high"
env = { FROM_PROFILE = "1" }

[callers.codex]
profiles.review = { harness = "claude" }
"""


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        rig.environment["DLGT_CONFIG"] = str(rig.root / "config.toml")
        (rig.root / "config.toml").write_text(CONFIG)
        yield rig


@pytest.fixture
def client(rig, monkeypatch):
    monkeypatch.chdir(rig.work)
    with api.Client(environment=rig.environment) as client:
        yield client


def test_every_public_method_gives_its_typed_reply(rig, client, monkeypatch):
    called, params = set(), Call.params
    monkeypatch.setattr(Call, "params", lambda c, paths: called.add(c.method) or params(c, paths))

    receipt = client.new("BASH:echo hi", harness="codex", alias="@tour", approval="manual")
    session = receipt.session.id
    assert (receipt.session.title, receipt.session.cwd) == ("BASH:echo hi", str(rig.work))
    with client.subscribe(session) as events:
        assert next(e for e in events if e.type == "session.blocked").execution_seq == 1
    (pending,) = client.approvals(session)
    assert client.answer(session, pending.request, "allow").decision == "allow"
    with client.follow(session) as items:
        assert list(items)[-1].result.status is replies.Status.COMPLETED
    assert client.send(session, "SAY:two").execution_seq == 2
    assert client.wait(session).results[0].final_text == "two"
    with client.follow(session, after=0) as items:
        results = [item for item in items if item.result]
    assert [item.execution_seq for item in results] == [1, 2]
    with client.follow(session, after=results[-1].seq) as items:
        assert list(items) == []
    assert client.fetch(session, screen=False).sessions[0].results[-1].final_text == "two"
    assert client.show("@tour").session.state is replies.State.IDLE
    assert [each.id for each in client.sessions(name="@tour")] == [session]
    assert [turn.prompt for turn in client.turns(session).turns] == ["BASH:echo hi", "SAY:two"]
    assert client.events(session)[0].type == "session.created"
    assert client.scrollback(session).screen == replies.Size(24, 120)
    assert client.logs(session, limit_bytes=1).session_id == session
    assert client.cancel(session).reason == "NO_ACTIVE_WORK"
    assert client.restart(session).session.id == session
    copy = client.fork(session, title="copy").session
    assert client.sleep(session).session.asleep
    assert client.run("SAY:three", session=session).result.execution_seq == 3
    assert [client.stop(each).session_id for each in (session, copy.id)] == [session, copy.id]
    assert client.stats(since=3600)[0].runs >= 3
    assert client.prune(session, keep_turns=1).sessions[0].turns == 2
    assert client.remove(session).sessions[0].removed
    assert client.models("codex").harness == "codex"
    assert replies.Ability.FORK in client.harnesses("codex")[0].abilities
    assert called == METHODS.keys() - set(PRIVATE_METHODS)


def test_a_profile_expands_as_it_does_for_the_command(rig, client):
    prompt = "BASH:echo $FROM_PROFILE$GIVEN"
    ran = client.run(prompt, profile="review", caller="claude", env={"GIVEN": "2"}, cwd=rig.work)
    assert (ran.session.harness, ran.session.effort) == ("codex", "high")
    assert ran.result.final_text.split()[-1] == "12"
    assert "review" in [stat.name for stat in client.stats(by="profile")]
    with api.Client(environment=rig.environment, caller="codex") as as_codex:
        assert as_codex.profiles()[0]["harness"] == "claude"
        assert as_codex.run("hi", profile="review").session.harness == "claude"


def test_a_timeout_and_a_failure_carry_what_is_known(rig, client):
    with pytest.raises(api.Timeout) as raised:
        client.run("HANG", harness="codex", timeout=0, keep=True)
    session = raised.value.session
    with pytest.raises(api.Busy):
        client.send(session.id, "more")
    client.cancel(session.id)
    with pytest.raises(api.ExecutionFailed) as raised:
        client.wait(session.id)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.code, copy.results[0].status) == ("EXECUTION_FAILED", replies.Status.CANCELED)
    client.stop(session.id)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"timeout": "10m"}, "timeout must be a number of seconds"),
        ({"timeout": float("nan")}, "timeout must be a number of seconds"),
        ({"modle": "x"}, "unknown keys: modle"),
        ({"pass_env": "PATH"}, "pass_env must be a list"),
        ({"model": b"x"}, "bytes is not JSON serializable"),
        ({"cwd": Path("/no/such")}, "'/no/such' does not exist"),
        ({"profile": "review"}, "differs by caller"),
    ],
)
def test_a_bad_argument_is_named(client, options, said):
    with pytest.raises(api.InvalidArgument, match=said):
        client.run("hello", harness="codex", **options)


def test_every_code_that_the_api_can_meet_has_one_family():
    codes = [code for family in api.Error.__subclasses__() for code in family.codes]
    others = ["ALREADY_ATTACHED", "ATTACH_REQUIRES_TTY", "UPDATE_FAILED", "INTERNAL"]
    assert sorted(codes + others) == sorted(CODES)


def test_threads_that_share_a_client_do_not_wait_for_each_other(rig, client):
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(client.run, "GATE:thread", harness="codex", alias="@thread")
        rig.model.wait_for("GATE:thread")
        assert client.show("@thread").result is None
        rig.model.open_gate("thread")
        assert running.result().result.final_text == "ok"


def test_a_forked_process_does_not_use_its_parents_connection(client):
    client.sessions()
    if (child := os.fork()) == 0:
        os._exit(client._pool.take() is not None)
    assert os.waitpid(child, 0)[1] == 0
    assert client.harnesses("codex")[0].id == "codex"


def test_a_client_outlives_its_daemon_but_a_stream_says_that_it_was_cut_off(dlgt):
    with pytest.raises(api.Unavailable, match="no daemon is running"):
        api.Client(environment=dlgt.environment, spawn=False).sessions()
    with api.Client(environment=dlgt.environment) as client, client.subscribe() as events:
        assert client.sessions() == []
        dlgt.cli("server", "stop")
        with pytest.raises(api.Unavailable):
            next(events)
        assert client.sessions() == []


@pytest.mark.parametrize("library", ["trio", "asyncio"])
def test_async_calls_overlap_and_a_cancelled_wait_leaves_the_work(rig, library):
    import anyio

    async def main():
        async with api.AsyncClient(environment=rig.environment) as client:
            prompt = f"GATE:{library}\nBIG:900000\n" + "é" * 900_000
            session = (await client.start(prompt, harness="codex", cwd=rig.work)).session.id
            async with anyio.create_task_group() as tasks:
                for _ in range(50):
                    tasks.start_soon(client.wait, session)
                await anyio.wait_all_tasks_blocked()
                assert (await client.show(session)).session.state is replies.State.BUSY
                tasks.cancel_scope.cancel()
            with pytest.raises(api.NotFound):
                await client.show("@nobody")
            async with client.follow(session) as items:
                rig.model.open_gate(library)
                return [item async for item in items]

    items = trio.run(main) if library == "trio" else asyncio.run(main())
    assert len(items[0].text) > 900_000
    assert len(items[-1].result.final_text) == 900_000


def test_importing_the_package_imports_nothing_else():
    code = "import sys; a = set(sys.modules); import dlgt; print(*set(sys.modules) - a)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"dlgt\n"
    assert all(getattr(api, name).__name__ == name for name in api.__all__)


EXAMPLES = re.findall(r"```py\n(.*?)```\n\n```text\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(("code", "printed"), EXAMPLES, ids=range(PAGE.read_text().count("```py")))
def test_each_example_prints_what_the_page_says(rig, code, printed):
    options = {"env": rig.environment, "cwd": rig.work, "text": True}
    assert (
        subprocess.check_output([sys.executable, "-W", "error", "-c", code], **options) == printed
    )
