"""Composing a launch environment."""

import pytest

from dlgt.config.environment import (
    EnvironmentChoices,
    compose,
    find_executable,
    for_our_terminal,
    hide_secrets,
    parse_assignments,
    snapshot,
)
from dlgt.protocol.errors import DlgtError

CHOICES = {
    "nothing": EnvironmentChoices(False, [], {}, []),
    "clean": EnvironmentChoices(True, [], {}, []),
    "pass": EnvironmentChoices(True, ["X"], {}, []),
    "set a": EnvironmentChoices(False, [], {"X": "a"}, []),
    "set b": EnvironmentChoices(False, [], {"X": "b"}, []),
    "unset": EnvironmentChoices(False, [], {}, ["X"]),
}


@pytest.mark.parametrize(
    ("profile", "explicit", "expected"),
    [
        ("nothing", "nothing", "caller's"),
        ("clean", "nothing", None),
        ("pass", "nothing", "caller's"),
        ("pass", "clean", "caller's"),
        ("set a", "nothing", "a"),
        ("set a", "clean", "a"),
        ("set a", "set b", "b"),
        ("set a", "pass", "caller's"),
        ("set a", "unset", None),
        ("unset", "nothing", None),
        ("unset", "set b", "b"),
        ("unset", "pass", "caller's"),
    ],
)
def test_options_beat_the_profile_which_beats_the_base(profile, explicit, expected):
    layers = [CHOICES[profile], CHOICES[explicit]]
    assert compose({"X": "caller's"}, layers).get("X") == expected


def test_the_clean_base_is_what_a_program_needs_to_run():
    kept = {"PATH": "/bin", "HOME": "/h", "LC_ALL": "C", "DLGT_HOME": "/d"}
    assert compose(kept | {"API_KEY": "k", "SSH_AUTH_SOCK": "/s"}, [CHOICES["pass"]]) == kept


def test_a_value_may_be_empty_or_hold_an_equals_sign():
    assert parse_assignments(["A=", "B=x=y", "C=1", "C=2"]) == {"A": "", "B": "x=y", "C": "2"}


@pytest.mark.parametrize("assignment", ["hunter2", "=hunter2"])
def test_a_malformed_assignment_is_refused_without_being_quoted(assignment):
    with pytest.raises(DlgtError, match=r"^--env takes KEY=VALUE$"):
        parse_assignments([assignment])


def test_a_relative_harness_path_holds_in_any_directory(tmp_path, monkeypatch):
    (tmp_path / "agent").touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DLGT_CODEX_BIN", "./agent")
    environment = snapshot()
    monkeypatch.chdir("/")
    assert find_executable("codex", environment) == str(tmp_path / "agent")


def test_a_wrong_harness_path_does_not_fall_back_to_path(tmp_path):
    (tmp_path / "codex").touch(0o755)
    with pytest.raises(DlgtError, match="DLGT_CODEX_BIN"):
        find_executable("codex", {"PATH": str(tmp_path), "DLGT_CODEX_BIN": "/missing"})


def test_the_callers_terminal_is_not_described_to_the_harness():
    callers = {"TERM": "screen", "TMUX": "/t", "KITTY_PID": "1", "COLUMNS": "80", "A": "b"}
    assert for_our_terminal(callers) == {"TERM": "xterm-256color", "A": "b"}


def test_secrets_that_a_harness_quotes_are_replaced_by_their_names():
    environment = {"API_KEY": "sk-12345678", "HOME": "/home/someone"}
    hidden = hide_secrets("bad key sk-12345678 in /home/someone", environment)
    assert hidden == "bad key $API_KEY in /home/someone"
