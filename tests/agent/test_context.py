import os
import sqlite3
from pathlib import Path

import pytest
import trio

from dlgt.agent.history import FILE_NAME, History
from dlgt.agent.instructions import MAX_TOTAL_CHARACTERS
from dlgt.jsonrpc import RpcError
from dlgt.protocol.errors import DlgtError
from tests.agent.client import KEY, Client
from tests.agent.provider import Refuses, Says, calling

SMALL_WINDOW = "context_tokens=4000"
FILLER = "filler " * 500


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def test_compaction_keeps_notes_and_the_history_stays_readable(client, provider, model):
    session = await client.open(model, SMALL_WINDOW)
    provider.will(calling("note", text="port is 8123"), calling("note", name="old", text="stale"))
    provider.will(calling("note", name="old", text=""), Says("kept", thinking="hm"))
    await session.ask("the password is swordfish")
    provider.asides += [Says("what went before")] * 12
    for number in range(12):
        provider.will(Says(f"answer {number}", thinking="hm"))
        assert (await session.ask(f"{number} {FILLER}")).text == f"answer {number}"
        assert len(provider.last) < 4 * 4000
    assert all(text in provider.last for text in ("what went before", "port is 8123", "11 filler"))
    assert "swordfish" not in provider.last and "stale" not in provider.last
    assert 2 <= 12 - len(provider.asides) <= 6
    provider.will(calling("history", containing="PASSWORD IS"))
    found = (await session.ask()).results[0][1]
    assert found.startswith("[1] user (prompt): the password is swordfish\n")


async def test_compaction_in_mid_turn_keeps_the_prompt(client, provider, model):
    write(client.work / "big", FILLER)
    provider.will(*[Says(calls=(("read", {"path": "big"}),) * 2, thinking="hm")] * 6)
    turn = await (await client.open(model, SMALL_WINDOW)).ask("the task at hand")
    assert turn.ending == "end_turn" and "the task at hand" in provider.last
    assert sum("tools" not in request for request in provider.requests) >= 2
    assert max(len(str(request)) for request in provider.requests) < 4 * 4000


async def test_the_providers_own_count_starts_a_compaction(client, provider):
    session = await client.open("local/m", SMALL_WINDOW)
    provider.will(Says("a", input_tokens=3500))
    await session.ask(FILLER)
    await session.ask()
    assert "filler" not in provider.last


async def test_a_context_that_is_refused_as_too_long_is_compacted(client, provider, model):
    too_long = Refuses(400, "the request exceeds the available context size")
    session = await client.open(model)
    await session.ask(FILLER)
    provider.will(too_long)
    provider.asides += [too_long, Says("in short")]
    assert (await session.ask("next")).text == "ok"
    first_try, second_try, last = map(str, provider.requests[-3:])
    assert len(second_try) < len(first_try) and "in short" in last and "filler" not in last


async def test_history_is_paged_and_a_long_entry_is_read_whole(client, provider, use):
    for _ in range(6):
        await use("note", text="n" * 1500)
    assert (await use("history"))[1].endswith("[There are more from entry 21.]")
    first = (await use("history", start=4, offset=0))[1]
    rest = (await use("history", start=4, offset=1000))[1]
    assert first.endswith("[It goes on at offset 1000.]") and rest == f"[4] {'n' * 512}"
    assert (await use("history", start=10**30))[0] == "failed"
    assert (await use("note", text="n" * 20_000))[0] == "failed"


async def test_a_fork_at_an_earlier_turn_undoes_later_compactions(client, provider, model):
    session = await client.open(model, SMALL_WINDOW)
    for number in range(1, 8):
        provider.will(Says(f"answer {number}", thinking="hm"))
        await session.ask(f"prompt {number} {FILLER}")
    fork = await client.open(model, method="fork", source=session.id, upTo=2)
    await fork.ask("only in the fork")
    assert "prompt 1" in provider.last and "answer 2" in provider.last
    assert "prompt 3" not in provider.last
    await fork.ask("later in the fork")
    await (await client.open(model, method="fork", source=fork.id, upTo=1)).ask()
    assert "answer 2" in provider.last and "only in" in provider.last
    assert "later in" not in provider.last
    await session.call("session/delete")
    assert (await fork.ask()).ending == "end_turn"
    with pytest.raises(RpcError, match="no conversation"):
        await client.open(model, method="resume", source=session.id)
    assert not client.history.store.db.execute(
        "SELECT 1 FROM entries WHERE body LIKE '%answer 7%'"
    ).fetchall()


async def test_calls_that_were_cut_off_are_answered_in_the_next_turn(client, provider, model):
    calls = (("read", {"path": "x"}), ("shell", {"command": "sleep 600"}))
    provider.will(Says(calls=calls, thinking="hm"), Says("again", thinking="hm"))
    session = await client.open(model)
    turn = session.start()
    await client.until("terminal/wait_for_exit")
    fork = await client.open(model, method="fork", source=session.id)
    await session.call("session/cancel")
    assert (await turn.ended()).ending == "cancelled"
    for conversation in (session, session, fork):
        assert (await conversation.ask(notes=["by the way"])).ending == "end_turn"
        assert "may not have run" in provider.last and "by the way" in provider.last


async def test_a_steer_during_the_last_call_is_answered_in_the_same_turn(client, provider, model):
    provider.will(Says("early", after=(gate := trio.Event())), Says("corrected"))
    session = await client.open(model)
    turn = session.start()
    await provider.until_asked(1)
    assert await session.call("_dlgt/steer", text="do it otherwise") == {"joined": True}
    gate.set()
    assert (await turn.ended()).text == "corrected"
    assert await session.call("_dlgt/steer", text="too late") == {"joined": False}
    await session.ask()
    assert provider.last.count("do it otherwise") == 1 and "too late" not in provider.last


async def test_a_steer_does_not_wait_for_a_command_or_end_it(client, provider):
    provider.will(calling("shell", command="sleep 600"))
    session = await client.open("anthropic/m")
    turn = session.start()
    await client.until("terminal/wait_for_exit")
    await session.call("_dlgt/steer", text="look up")
    assert "still running" in (await turn.ended()).results[0][1]
    assert "look up" in provider.last and len(client.terminals.alive) == 1


async def test_a_steer_outlasts_a_cancel(client, provider):
    provider.will(Says(after=trio.Event()))
    session = await client.open("local/m")
    turn = session.start()
    await provider.until_asked(1)
    await session.call("_dlgt/steer", text="remember this")
    await session.call("session/cancel")
    await turn.ended()
    await session.ask()
    assert provider.last.count("remember this") == 1


async def test_a_note_reaches_the_next_call_and_causes_none(client, provider):
    gates = trio.Event(), trio.Event()
    provider.will(Says(calls=(("read", {"path": "x"}),), after=gates[0]), Says(after=gates[1]))
    session = await client.open("anthropic/m")
    turn = session.start()
    for count, gate in enumerate(gates, 1):
        await provider.until_asked(count)
        client.notes.append(f"note {count}")
        await session.call("_dlgt/notes_wait")
        gate.set()
    await turn.ended()
    assert "note 1" in provider.last
    assert (len(provider.requests), client.notes) == (2, ["note 2"])


async def test_instructions_come_from_the_workspace_upwards_and_the_home(client, provider):
    client.environment["HOME"] = str(elsewhere := client.root / "elsewhere")
    write(elsewhere / ".agents/AGENTS.md", "from the home")
    write(elsewhere / ".agents/memory/MEMORY.md", "a memory")
    write(elsewhere / ".agents/skills/ship/SKILL.md", "---\ndescription: hidden\n---\n")
    write(client.home / "AGENTS.md", "from above")
    write(client.work / ".agents/skills/ship/SKILL.md", "---\ndescription: >\n  a\n  b\n---\nsteps")
    write(client.work / ".agents/skills/torn/SKILL.md", "---\n: [\n")
    os.mkfifo(client.work / ".agents/AGENTS.md")
    write(client.work / "AGENTS.md", "from here")
    await (await client.open("openai/m", instructions="from the caller")).ask()
    system = provider.requests[0]["instructions"]
    order = ["a memory", "from the home", "from above", "): a b\n- torn", "from here", "the caller"]
    assert sorted(order, key=system.index) == order
    assert "hidden" not in system and "steps" not in system


async def test_instructions_are_the_same_as_windows_saves_them(client, provider):
    files = {"AGENTS.md": "one\ntwo\n", ".agents/skills/a/SKILL.md": "---\ndescription: b\n---\n"}
    for saved in (str, lambda text: f"\ufeff\n{text}\n".replace("\n", "\r\n")):
        for name, text in files.items():
            write(client.work / name, saved(text))
        await (await client.open("openai/m")).ask()
    assert provider.requests[0]["instructions"] == provider.requests[1]["instructions"]


async def test_instructions_are_bounded_and_the_nearest_stay(client, provider):
    client.work = client.work / "a/b/c/d"
    for directory in (client.work, *client.work.parents[:4]):
        write(directory / "AGENTS.md", f"in {directory.name}. " + "x" * 100_000)
    await (await client.open("openai/m")).ask()
    system = provider.requests[0]["instructions"]
    assert len(system) < MAX_TOTAL_CHARACTERS + 1000 and "in d. " in system


async def test_new_instructions_wait_for_a_launch_and_drop_earlier_thinking(client, provider):
    provider.will(Says("a", thinking="bound to the old"))
    session = await client.open("anthropic/m")
    await session.ask()
    write(client.work / "AGENTS.md", "new rules")
    await session.ask()
    assert "bound to" in provider.last and "new rules" not in provider.last
    await (await client.open("anthropic/m", method="resume", source=session.id)).ask()
    assert "bound to" not in provider.last and "new rules" in provider.last


async def test_the_file_is_private_and_holds_no_key(client):
    await (await client.open("anthropic/m")).ask("findable")
    files = list(client.root.glob(f"{FILE_NAME}*"))
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
    stored = b"".join(file.read_bytes() for file in files)
    assert b"findable" in stored and KEY.encode() not in stored


async def test_two_workers_share_the_file(client, provider):
    async def converse(worker, name):
        session = await worker.open("local/m")
        endings.extend([(await session.ask(name)).ending for _ in range(10)])
        names.append(session.id)

    endings, names = [], []
    async with Client(client.root, provider).running() as other, trio.open_nursery() as tasks:
        tasks.start_soon(converse, client, "mine")
        tasks.start_soon(converse, other, "theirs")
    assert endings == ["end_turn"] * 20
    for name in names:
        await (await client.open("local/m", method="resume", source=name)).ask()
        assert len(provider.requests[-1]["messages"]) == 22


async def test_a_conversation_stored_by_the_first_version_opens(tmp_path, provider):
    """The dump also has a column, a kind and a field that only a later version would know."""
    stored = sqlite3.connect(tmp_path / FILE_NAME)
    stored.executescript((Path(__file__).parent / "conversations-1.sql").read_text())
    stored.close()
    async with Client(tmp_path, provider).running() as client:
        await (await client.open("local/m", method="resume", source="kept")).ask()
    said = [message["content"] for message in provider.requests[0]["messages"][1:]]
    assert all(text in said[0] for text in ("a summary", "a note", "second prompt"))
    assert said[1:] == ["", "file text", "second answer", "go"]


def test_a_file_from_an_incompatible_version_is_left_alone(tmp_path):
    store = History(tmp_path).store
    store.db.executescript("PRAGMA user_version = 2; UPDATE oldest_compatible SET version = 2")
    store.close()
    with pytest.raises(DlgtError, match="newer dlgt"):
        History(tmp_path)
