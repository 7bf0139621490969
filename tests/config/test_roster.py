"""The roster, its callers, and the `config` command."""

import itertools
import os
import pty
import re
import tomllib
from pathlib import Path

import pytest

from dlgt.config.editing import edited
from dlgt.config.file import parse_config
from dlgt.config.profiles import profile_to_launch, roster_for
from dlgt.config.starting import VENDORS, starting_config
from dlgt.config.syncing import differences, synced
from dlgt.protocol.errors import DlgtError

ROSTER = """\
[profiles.review]
harness = "codex"
model = "scripted"
effort = "high"
use_when = "a diff"
instructions = "Be brief."

[profiles.plain]
harness = "codex"

[callers.codex]
profiles.review = { harness = "claude", use_when = "Claude's view" }

[callers.grok]
exclude = ["review"]
"""
SETS = [set(c) for n in range(5) for c in itertools.combinations(VENDORS, n)]


@pytest.fixture
def file(dlgt):
    dlgt.environment |= {f"DLGT_{name}_BIN": "/missing" for name in ("GROK", "GEMINI")}
    path = dlgt.home / ".config" / "dlgt" / "config.toml"
    path.parent.mkdir()
    return path


def test_a_binding_replaces_harness_model_and_effort_together():
    config = parse_config(ROSTER, "")
    assert roster_for(config, "codex") == {
        "review": {"harness": "claude", "use_when": "Claude's view", "instructions": "Be brief."}
    }
    assert roster_for(config, "claude") == {"review": config["profiles"]["review"]}
    assert roster_for(config, "grok") == {}


@pytest.mark.parametrize(
    ("caller", "said"),
    [
        (None, "differs by caller (codex, grok)"),
        ("grok", "callers.grok.exclude"),
        ("cluade", "did you mean claude?"),
    ],
)
def test_a_missing_excluded_or_unknown_caller_is_refused(tmp_path, caller, said):
    (path := tmp_path / "config.toml").write_text(ROSTER)
    with pytest.raises(DlgtError, match=re.escape(said)):
        profile_to_launch("review", caller, str(path))
    assert profile_to_launch("plain", None, str(path)) == {"harness": "codex"}


@pytest.mark.parametrize(
    ("added", "said"),
    [
        ('profiles.review = { harness = "codex" }', "callers.grok.profiles.review binds a Profile"),
        ('profiles.plain = { harness = "gork" }', "callers.grok.profiles.plain.harness names an"),
        ('profiles.plain = { model = "m" }', "callers.grok.profiles.plain.harness is needed"),
        ('profiles.reveiw = { harness = "grok" }', "callers.grok.profiles.reveiw names no Profile"),
        ('[callers.claude]\nexclude = ["x"]', "callers.claude.exclude names no Profile"),
        ('append =\xa0"x"', "column 9): that is NO-BREAK SPACE"),
        ("append = “x”", "that is LEFT DOUBLE QUOTATION MARK"),
        ("[callers.cursor]", "callers.cursor names an unknown Harness"),
        ('[profiles.x]\nharness = "Codex"', "profiles.x.harness names an unknown Harness"),
    ],
)
def test_a_bad_roster_is_refused_by_its_key(added, said):
    with pytest.raises(DlgtError, match=re.escape(said)):
        parse_config(ROSTER + added, "")


def test_what_a_profile_resolved_to_is_frozen_in_the_session(dlgt, file):
    file.write_text(ROSTER)
    session = dlgt.cli("run", "--profile=review", "--caller=claude", "--", "hi")["session"]
    file.write_text(ROSTER.replace("high", "low"))
    resumed = dlgt.cli("run", "--session", session["id"], "--caller=claude", "--", "hi")["session"]
    assert [(s["harness"], s["effort"]) for s in (session, resumed)] == [("codex", "high")] * 2


def test_effort_is_checked_for_known_models_only(dlgt, file):
    file.write_text(ROSTER.replace("high", "hihg"))
    said = "scripted does not support effort hihg; it supports: low, medium, high, xhigh"
    checked = dlgt.cli("config", "check")["error"]["message"]
    assert checked == f"{file}: profiles.review.effort: {said}"
    run = ("run", "--profile=review", "--caller=none")
    assert dlgt.cli(*run, "hi")["error"]["message"] == said
    assert (
        "default does not"
        in dlgt.cli("run", "--harness=claude", "--effort=x", "hi")["error"]["message"]
    )
    assert dlgt.cli(*run, "--model=next-week", "hi")["session"]["effort"] == "hihg"
    file.write_text(f'{ROSTER}\n[profiles.x]\nharness = "grok"')
    assert dlgt.cli("config", "check")["warnings"] == ["profiles.x.harness: grok is not on PATH"]


def test_the_starting_roster_never_has_a_vendor_judge_itself():
    for installed, caller in itertools.product(SETS, VENDORS):
        roster = roster_for(parse_config(starting_config(installed), ""), caller)
        others = installed - {caller}
        assert {each["harness"] for each in roster.values()} <= others
        assert ({"review", "second-opinion"} <= roster.keys()) == bool(others)


def test_an_untouched_file_syncs_to_the_new_defaults_and_keeps_every_comment():
    for first, second in itertools.product(SETS[:8], SETS[1::2]):
        numbers = itertools.count()
        lines = starting_config(first).splitlines()
        text = "".join(f"{line} # mine {next(numbers)}.\n" for line in lines)
        old, new = tomllib.loads(text), tomllib.loads(starting_config(second))
        after, kept, given = synced(old, old, new)
        written = edited(text, old, after)
        assert (kept, list(differences(parse_config(written, ""), after))) == ([], [])
        assert [n for n in range(len(lines)) if written.count(f"# mine {n}.") != 1] == []
        for caller in VENDORS:
            assert roster_for(new, caller).items() <= roster_for(after, caller).items()
        assert synced(after, tomllib.loads(edited("", {}, given)), new)[0] == after


def test_init_writes_once_and_force_keeps_the_old_file(dlgt, file):
    assert dlgt.cli("config", "check")["error"]["code"] == "NOT_FOUND"
    assert dlgt.cli("config", "init")["roster"] == ["review", "second-opinion"]
    file.write_text("mine")
    assert dlgt.cli("config", "init").status == 1
    assert file.read_text() == "mine"
    assert Path(dlgt.cli("config", "init", "--force")["backup"]).read_text() == "mine"
    assert file.read_text() == starting_config(["claude", "codex"])


def test_sync_changes_only_what_the_user_has_not(dlgt, file):
    dlgt.cli("config", "init", env={"DLGT_CODEX_BIN": "/missing"})
    defaults = Path(f"{file}.defaults")
    for path in (file, defaults):  # as an earlier release would have written them
        path.write_text(path.read_text().replace("you are stuck", "old").replace("trivial", "old"))
    mine = file.read_text().replace('"best"', '"sonnet"  # cheaper').replace("is old", "is tiny")
    mine += '\n[profiles.search-x]\nharness = "claude"\n'
    file.write_bytes(before := f"\ufeff{mine}".replace("\n", "\r\n").encode())
    dlgt.environment["DLGT_GROK_BIN"] = "/bin/true"

    planned = dlgt.cli("config", "sync-defaults", "--dry-run")
    assert file.read_bytes() == before
    assert dlgt.cli("config", "sync-defaults")["changes"] == planned["changes"]
    assert planned["kept"] == [
        "profiles.review.dont_use_when",
        "profiles.second-opinion: harness, model, effort and callers",
        "profiles.search-x",
    ]
    text = file.read_bytes().decode()
    assert text.startswith("\ufeff") and text.count("\n") == text.count("\r\n")
    assert 'model = "sonnet"  # cheaper\r\n' in text
    config = parse_config(text, "")
    assert [roster_for(config, c)["review"]["harness"] for c in ("claude", "codex")] == [
        "codex",
        "claude",
    ]
    assert config["callers"]["claude"] == {"exclude": ["second-opinion"]}
    assert config["profiles"]["second-opinion"]["use_when"].startswith("you are stuck")
    assert config["profiles"]["search-x"] == {"harness": "claude"}

    file.write_text("# I want none of them\n")
    assert dlgt.cli("config", "sync-defaults")["changes"][0]["key"] == "profiles.search-x.harness"
    assert list(tomllib.loads(file.read_text())["profiles"]) == ["search-x"]


def edit(dlgt, script, typed=b""):
    master, terminal = pty.openpty()
    os.write(master, typed)
    env = dlgt.environment | {"VISUAL": script}
    with dlgt.start("config", "edit", stdin=terminal, stdout=terminal, env=env) as process:
        said = process.stderr.read().decode()
    os.close(master), os.close(terminal)
    return process.returncode, said


def test_edit_saves_only_a_valid_file_and_loses_no_draft(dlgt, file):
    assert "needs a terminal" in dlgt.cli("config", "edit")["error"]["message"]
    file.write_text("max_depth = 1 # mine\n")
    status, said = edit(dlgt, "sed -i s/1/one/", b"n\n")
    assert (status, file.read_text()) == (1, "max_depth = 1 # mine\n")
    assert Path(said.split()[-1]).read_text() == "max_depth = one # mine\n"
    assert edit(dlgt, "sed -i -e s/one/3/ -e s/1/one/", b"\n")[0] == 0
    assert file.read_text() == "max_depth = 3 # mine\n"
    assert "meanwhile" in edit(dlgt, f"echo '# theirs' >> {file}; sed -i s/3/4/")[1]
    assert file.read_text() == "max_depth = 3 # mine\n# theirs\n"
