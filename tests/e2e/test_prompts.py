import pytest

AS_WRITTEN = [
    "!touch x",
    "!date > stamp",
    "  !touch x",
    "--help",
    "all:\n\tcc -o app main.c\n\t./app",
    "Look in D:\\data\\",
    "shots/a.png",
    "look at\nshots/a.png\nplease",
    "ask @sam",
    "read @notes.txt",
    "a last word of :smi",
    "# remember this",
    "& later",
    "?",
    "$skill-creator",
    "family 👨‍👩‍👧‍👦 ⚠️ 日本語のテキスト",
    "first line\r\nsecond line",
    "the same text twice",
    "the same text twice",
    "".join(f"+\tline {n} of a long diff, with a tab\n" for n in range(13_500)) + "end",
]
TUI_COMMANDS = ["/compact", "/etc/hosts has a typo", "/clear", "exit", " quit ", ":q"]


def test_every_prompt_reaches_the_model_as_written_and_nothing_else_happens(real, harness):
    (real.work / "shots").mkdir()
    (real.work / "shots" / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    (real.work / "notes.txt").write_text("the secret in the notes")
    session = real.new("first", harness)
    real.result(session)
    framing = "Task:\n" if harness == "claude" else ""
    cases = [(prompt, framing + prompt) for prompt in TUI_COMMANDS]
    cases += [(prompt, prompt) for prompt in AS_WRITTEN]
    for number, (prompt, expected) in enumerate(cases):
        sent = real.cli("send", session, "--request-id", f"p{number}", "--stdin", stdin=prompt)
        assert sent["ok"]
        assert real.result(session)["status"] == "completed", prompt[:40]
        arrived = [text.strip() for text in real.model.prompts()[number + 1 :]]
        assert arrived == [expected.strip()], prompt[:40]
    assert sorted(path.name for path in real.work.iterdir()) == ["notes.txt", "shots"]
    assert "the secret in the notes" not in str(real.model.requests[-1].body)


def test_the_longest_prompt_arrives_whole(real, harness):
    assert real.cli("run", "--harness", harness, "--stdin", stdin="x" * 1_000_000)["ok"]
    assert real.model.prompts() == ["x" * 1_000_000]


def test_an_option_after_the_dashes_is_a_prompt(real, harness):
    assert real.cli("run", "--harness", harness, "--", "--help")["ok"]
    assert real.model.prompts() == ["--help"]


@pytest.mark.parametrize("prompt", ["\u200b!touch x", "a\u202eb", "\ufeffexit"])
def test_invisible_characters_neither_stall_claude_nor_make_a_command(real, prompt):
    assert real.result(real.new(prompt))["status"] == "completed"
    (arrived,) = real.model.prompts()
    visible = "".join(c for c in arrived.removeprefix("Task:\n") if c.isprintable())
    assert visible == "".join(c for c in prompt if c.isprintable())
    assert not list(real.work.iterdir())


def test_the_end_of_a_paste_is_refused_by_name(real, harness):
    refused = real.cli("run", "--harness", harness, "--", "one\x1b[201~\r!touch x\r")
    assert refused["error"]["code"] == "INVALID_ARGUMENT"
    assert "ESC (U+001B) at line 1, column 4" in refused["error"]["message"]
    assert real.cli("list", "--all")["sessions"] == []
