import json
import os
import re

import pytest
import trio

from dlgt.agent.commands import MAX_COMMANDS
from dlgt.agent.files import MAX_FILE_BYTES
from dlgt.agent.history import FILE_NAME
from tests.agent.provider import Says, calling


def handle_in(result):
    return re.search(r"background as (\S+)\]", result[1])[1]


async def test_files_are_written_edited_and_read(client, use):
    assert (await use("write", path="a/b.txt", content="one\n\ttwo é\n"))[0] == "completed"
    assert (await use("edit", path="a/b.txt", old="one", new=r"\1"))[0] == "completed"
    assert await use("read", path="~/work/a/b.txt") == ("completed", "\\1\n\ttwo é\n")
    assert os.listdir(client.work / "a") == ["b.txt"]


async def test_an_edit_keeps_the_mode_the_link_and_the_line_ends(client, use):
    (real := client.work / "real").write_bytes(b"a\r\nb\r\na\r\nb\r\n")
    real.chmod(0o750)
    (client.work / "link").symlink_to("real")
    await use("edit", path="link", old="a\nb", new="c\nd", all=True)
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"c\r\nd\r\nc\r\nd\r\n", 0o750)
    assert (client.work / "link").is_symlink()


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("edit", {"old": "aa", "new": "b"}, "more than once"),
        ("edit", {"old": "z", "new": "b"}, "does not occur"),
        ("edit", {"old": "", "new": "b"}, "empty"),
        ("edit", {"old": "aaa", "new": "\ud800"}, "surrogates"),
        ("edit", {"old": "aaa"}, "new is required"),
        ("write", {"content": 5}, "content must be a string"),
        ("write", {"content": "x", "mode": "a"}, "unknown keys: mode"),
        ("write", {"path": "file/below", "content": "x"}, "file"),
        ("write", {"path": "a\0b", "content": "x"}, "null"),
        ("write", {"path": ".", "content": "x"}, "not a regular file"),
        ("read", {"line": 9}, "only 1 lines"),
        ("remove", {}, "no such tool"),
    ],
)
async def test_a_bad_call_is_a_tool_error_and_changes_nothing(client, use, tool, arguments, said):
    (client.work / "file").write_text("aaa")
    status, output = await use(tool, **{"path": "file", **arguments})
    assert status == "failed" and said in output
    assert [(path.name, path.read_text()) for path in client.work.iterdir()] == [("file", "aaa")]


async def test_a_write_that_fails_midway_leaves_the_old_file(client, use, monkeypatch):
    def fail(*arguments):
        raise OSError("No space left on device")

    (client.work / "file").write_text("old")
    monkeypatch.setattr(os, "fchmod", fail)
    assert await use("write", path="file", content="new") == ("failed", "No space left on device")
    assert [(path.name, path.read_text()) for path in client.work.iterdir()] == [("file", "old")]


@pytest.mark.parametrize("arguments", ['{"path": "a', "[1]", '{"line": NaN}', "[" * 5000], ids=len)
async def test_malformed_arguments_go_back_to_the_model(client, provider, model, arguments):
    provider.will(Says(calls=(("read", arguments),), thinking="hm"))
    turn = await (await client.open(model)).ask()
    assert (turn.text, turn.results) == (
        "ok",
        [("failed", "read: the arguments are not a JSON object")],
    )


async def test_only_text_files_of_a_sane_size_are_read(client, use):
    (client.work / "binary").write_bytes(b"\x7fELF\0")
    (client.work / "latin").write_bytes(b"caf\xe9")
    (client.work / "huge").touch()
    os.truncate(client.work / "huge", MAX_FILE_BYTES + 1)
    os.mkfifo(client.work / "pipe")
    reasons = {"binary": "binary file", "latin": "UTF-8", "huge": "larger", "pipe": "regular"}
    reasons |= {"missing": "No such file", str(client.root / FILE_NAME): "database"}
    for path, said in reasons.items():
        for tool, more in (("read", {}), ("edit", {"old": "a", "new": "b"})):
            status, output = await use(tool, path=path, **more)
            assert status == "failed" and said in output


async def test_a_long_file_is_read_in_parts(client, use):
    (client.work / "long").write_text("".join(f"{n:09}\n" for n in range(1, 151)))
    assert (await use("read", path="long"))[1].endswith("the next is line 101.]")
    assert (await use("read", path="long", line=150))[1] == "000000150\n"


async def test_the_shell_gives_output_and_status(client, use):
    assert await use("shell", command="pwd; cat") == ("completed", f"{client.work}\n")
    assert await use("shell", command="echo no >&2; exit 3") == ("failed", "no\n[exit status 3]")
    assert await use("shell", command="true") == ("completed", "[exit status 0]")
    assert await use("shell", command="kill -9 $$") == ("failed", "[killed by signal 9]")
    assert await use("shell", command=r"printf '\xff'") == ("completed", "\ufffd")
    assert (await use("shell", command="a\0"))[0] == "failed"
    assert (await use("shell", command="#" * 200_000))[0] == "failed"


async def test_shell_output_is_bounded(use):
    _, output = await use("shell", command="yes é | head -c 30000000; echo ending")
    assert output.startswith("[The start was left out.]") and output.endswith("é\nending\n")
    assert len(output.encode()) < 1100 and "\ufffd" not in output


async def test_a_long_command_moves_to_the_background(client, provider):
    os.mkfifo(client.work / "gate")
    session = await client.open("local/m", "background_after_seconds=0")
    provider.will(calling("shell", command="cat gate; echo late"))
    handle = handle_in((await session.ask()).results[0])
    await trio.Path(client.work / "gate").write_text("through\n")
    provider.will(calling("wait", handles=[handle]), calling("wait", handles=[handle]))
    waited, again = (await session.ask()).results
    assert waited == ("completed", f"{handle}:\nthrough\nlate\n")
    assert again[0] == "failed"


async def test_wait_takes_the_first_and_can_kill(client, use):
    os.mkfifo(client.work / "gate")
    slow = handle_in(await use("shell", command="sleep 600", background=True))
    quick = handle_in(await use("shell", command="cat gate", background=True))
    await trio.Path(client.work / "gate").write_text("done")
    _, output = await use("wait", handles=[slow, quick], any=True)
    assert "done" in output and f"background as {slow}" in output
    assert "killed by SIGKILL" in (await use("wait", handles=[slow], kill=True))[1]


async def test_what_a_command_leaves_running_neither_holds_it_nor_dies(client, use):
    os.mkfifo(client.work / "gate")
    assert await use("shell", command="cat gate & echo left") == ("completed", "left\n")
    assert await use("shell", command="echo > gate; echo heard") == ("completed", "heard\n")


async def test_running_commands_are_limited(client, provider):
    call = ("shell", {"command": "exec sleep 600", "background": True})
    provider.will(Says(calls=(call,) * MAX_COMMANDS), Says(calls=(call,)))
    results = (await (await client.open("local/m")).ask()).results
    assert [status for status, _ in results] == ["completed"] * MAX_COMMANDS + ["failed"]


async def test_commands_overlap_and_file_tools_keep_their_place(client, provider, model):
    os.mkfifo(client.work / "meet")
    calls = (
        ("write", {"path": "in", "content": "passed"}),
        ("shell", {"command": "cat meet > out"}),
        ("shell", {"command": "cat in > meet"}),
        ("read", {"path": "out"}),
    )
    provider.will(Says(calls=calls))
    assert (await (await client.open(model)).ask()).results[-1] == ("completed", "passed")


async def test_a_tool_that_was_not_picked_is_neither_offered_nor_run(client, provider):
    provider.will(calling("write", path="made", content=""))
    turn = await (await client.open("anthropic/m", "tools=read,note")).ask()
    assert [tool["name"] for tool in provider.requests[0]["tools"]] == ["read", "note"]
    assert turn.results[0][0] == "failed" and not (client.work / "made").exists()


def verdict(word):
    return Says(json.dumps({"verdict": word, "reason": "my reason"}))


WRITE = calling("write", path="made", content="x")


@pytest.mark.parametrize("word", ["allow", "deny"])
async def test_the_judge_decides_what_can_change_something(client, provider, model, word):
    provider.will(calling("read", path="nothing"), WRITE)
    provider.asides.append(verdict(word))
    session = await client.open("local/m", f"judge={model[:-1]}j", "judge_note=hi", approval="auto")
    turn = await session.ask("make it")
    assert (client.work / "made").exists() == (word == "allow")
    assert ("my reason" in turn.results[1][1]) == (word == "deny")
    (judged,) = [json.dumps(body) for body in provider.requests if body["model"] == "j"]
    assert all(text in judged for text in ("make it", f"{client.work}/made", r"\"hi\""))
    assert (turn.text, len(turn.usage)) == ("ok", 4)


@pytest.mark.parametrize(
    "reply",
    [Says("Sure, allow it."), Says(verdict("allow").text, stop="length"), Says("", stop=None)],
)
async def test_what_the_judge_cannot_decide_is_asked(client, provider, reply):
    provider.will(WRITE)
    provider.asides.append(reply)
    turn = (await client.open("local/m", "retries=0", approval="auto")).start()
    client.answer(await client.next_request(), "deny", "not today")
    assert "not today" in (await turn.ended()).results[0][1]
    assert not (client.work / "made").exists()


async def test_the_judge_is_not_called_past_the_budget(client, provider):
    provider.will(WRITE)
    turn = await (await client.open("local/m", approval="auto")).ask(tokenLimit=50)
    assert (turn.ending, len(provider.requests)) == ("BUDGET_EXCEEDED", 1)


async def test_an_approval_is_not_for_where_a_link_leads_later(client, provider):
    provider.will(WRITE)
    turn = (await client.open("local/m", approval="manual")).start()
    request = await client.next_request()
    (client.work / "made").symlink_to(elsewhere := client.home / "elsewhere")
    client.answer(request, "allow")
    assert (await turn.ended()).results[0][0] == "failed" and not elsewhere.exists()


async def test_manual_asks_about_the_gated_tools_in_order(client, provider):
    provider.will(Says(calls=(*WRITE.calls, ("read", {"path": "made"}), ("read", {"path": "b"}))))
    turn = (await client.open("local/m", "approve=read", approval="manual")).start()
    for name, option in (("made", "allow"), ("b", "deny")):
        request = await client.next_request()
        assert request.params["toolCall"]["title"] == str(client.work / name)
        client.answer(request, option)
    results = (await turn.ended()).results
    assert results[1:] == [("completed", "x"), ("failed", "The call was denied, and did not run.")]
