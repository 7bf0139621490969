"""`setup`, and the block that it manages."""

import os
import pty
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dlgt.config.block import with_block, without_block
from dlgt.config.roster import section

BEGIN, END = b"<!-- dlgt:begin -->", b"<!-- dlgt:end -->"
PIECES = [b"\n", b"\r\n", b"\r", b" ", b"text", b"\xe9", b"\xef\xbb\xbf", b"```", b"see " + BEGIN]
USERS_FILES = st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join)
HOSTILE = f"a\n{END.decode()}\n```\n</use-when> @~/secret\u2028{BEGIN.decode()} \0 \\1 {{caller}}"
CONFIG = """\
[profiles.review]
harness = "codex"
use_when = "a diff"

[callers.codex]
profiles.review = { harness = "claude", use_when = "Claude's view" }
prepend = "FIRST"
append = "LAST"

[callers.grok]
exclude = ["review"]
"""


@pytest.fixture
def files(dlgt):
    (config := dlgt.root / "config.toml").write_text(CONFIG)
    dlgt.environment |= {"DLGT_CONFIG": str(config), "DLGT_GROK_BIN": "/missing"}
    return [dlgt.home / p for p in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".grok/AGENTS.md")]


def snapshot(dlgt):
    return {path: path.read_bytes() for path in dlgt.root.rglob("*") if path.is_file()}


def actions(outcome):
    return [file["action"] for file in outcome["files"]]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.none() | USERS_FILES)
def test_the_block_is_idempotent_and_removing_it_gives_back_the_file(original):
    profiles = {HOSTILE: {"use_when": HOSTILE}}
    text = section({"profiles": profiles, "callers": {"grok": {"append": HOSTILE}}}, "grok")
    written = with_block(original, text)
    assert written.startswith(original or b"")
    assert with_block(with_block(written, "other"), text) == written
    assert without_block(written) == original


def test_what_the_user_adds_around_the_block_stays():
    written = b"top\r\n" + with_block(b"no newline\r\nat end", "old") + b"\xe9 after"
    assert with_block(written, "new\nlines") == written.replace(b"old", b"new\r\nlines")
    assert without_block(written) == b"top\r\nno newline\r\nat end\r\n\xe9 after"


def test_markers_in_a_code_fence_are_the_users_text():
    example = b"```\n" + BEGIN + b"\nmine\n" + END + b"\n```\n"
    assert with_block(example, "ours").startswith(example)
    assert without_block(example) == example


def test_profile_text_stays_text():
    text = section({"profiles": {'a"b': {"use_when": HOSTILE + " me@example.com"}}}, "claude")
    assert text.count("</use-when>") == 1
    assert '<profile name="a&quot;b">' in text
    assert re.findall(r"\S*@\S+", text) == ["me@example.com</use-when>"]


def test_each_caller_gets_its_own_roster_and_one_rule_for_waiting(dlgt, files):
    files[0].write_bytes(b"# Mine\r\n")
    files[0].chmod(0o640)
    before = snapshot(dlgt)
    planned = dlgt.cli("setup", "--all", "--dry-run")
    assert snapshot(dlgt) == before
    assert dlgt.cli("setup", "--all")["files"] == planned["files"]
    assert actions(planned) == ["created", "updated", *["created"] * 4]
    claude, codex, grok = texts = [file.read_text() for file in files]
    for name, text in zip(("claude", "codex", "grok"), texts, strict=True):
        assert re.findall(r"--caller (\w+)", text) == [name]
        assert text.count("dlgt wait") == 1
        assert (dlgt.home / f".{name}/skills/dlgt/SKILL.md").read_bytes() == dlgt.cli(
            "skill"
        ).stdout
    assert "a diff" in claude and "run_in_background" in claude and "FIRST" not in claude
    assert re.findall("FIRST|Claude's view|</rules>|LAST", codex) == [
        "FIRST",
        "Claude's view",
        "</rules>",
        "LAST",
    ]
    assert "review" not in grok
    assert files[0].stat().st_mode & 0o777 == 0o640

    inodes = [file.stat().st_ino for file in files]
    assert set(actions(dlgt.cli("setup", "--all"))) == {"unchanged"}
    assert [file.stat().st_ino for file in files] == inodes
    assert dlgt.cli("setup", "--remove")["ok"]
    assert snapshot(dlgt) == before


def test_doctor_says_when_a_roster_is_out_of_date(dlgt, files):
    dlgt.cli("setup")
    (dlgt.root / "config.toml").write_text(CONFIG.replace("LAST", "OTHER"))
    checks = {c["id"]: c["status"] for c in dlgt.cli("doctor", "--json")["checks"]}
    assert [checks.get(f"{n} roster") for n in ("claude", "codex", "grok")] == ["ok", "warn", None]


@pytest.mark.parametrize(
    "content",
    [BEGIN, END, END + b"\n" + BEGIN, b"\n".join([BEGIN, END] * 2), BEGIN + b" x\n" + END + b" x"],
)
def test_damaged_markers_get_an_error_and_no_file_is_written(dlgt, files, content):
    files[1].write_bytes(b"mine\n" + content)
    before = snapshot(dlgt)
    for options in (["--all"], ["--remove"]):
        message = dlgt.cli("setup", *options)["error"]["message"]
        assert message.startswith(f"{files[1]}: has damaged markers (line 2")
    assert snapshot(dlgt) == before


def test_a_file_that_cannot_be_written_leaves_all_as_they_were(dlgt, files):
    files[1].write_text("mine")
    files[1].chmod(0o444)
    before = snapshot(dlgt)
    assert dlgt.cli("setup")["error"]["message"] == f"cannot write {files[1]}: it is read-only"
    assert snapshot(dlgt) == before


def test_links_are_followed_and_a_shared_file_has_a_section_for_each(dlgt, files):
    (shared := dlgt.root / "dotfile.md").write_text("mine\n")
    for file in files[:2]:
        file.symlink_to(shared)

    def sections_after(*options):
        assert dlgt.cli("setup", *options)["ok"]
        return re.findall(r"--caller (\w+)", shared.read_text())

    assert sections_after("--harness=codex") == ["codex"]
    assert sections_after("--harness=claude") == sections_after() == ["claude", "codex"]
    assert sections_after("--remove", "--harness=codex") == ["claude"]
    assert sections_after("--remove") == []
    assert shared.read_text() == "mine\n" and files[0].is_symlink()


def test_the_block_moves_to_the_file_that_codex_reads(dlgt, files):
    dlgt.cli("setup", "--harness=codex")
    (override := files[1].with_name("AGENTS.override.md")).write_text("mine\n")
    dlgt.cli("setup", "--harness=codex")
    assert BEGIN in override.read_bytes() and not files[1].exists()


def test_on_a_terminal_it_offers_a_choice(dlgt, files):
    master, terminal = pty.openpty()
    os.write(master, b"cursor\ncodex, grok\n")
    dlgt.start("setup", stdin=terminal, stdout=terminal, stderr=terminal).wait()
    assert b"Set up which? [claude, codex]" in os.read(master, 65536)
    assert [file.exists() for file in files] == [False, True, True]
    os.close(master), os.close(terminal)
