"""A malformed command line gets an error that names the cause."""

import pytest

from tests.cli.checked_rig import new_command

NEW = "new --title t --harness codex --request-id r"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lsit", "did you mean list?"),
        ("help lsit", "did you mean list?"),
        ("list --al", "did you mean --all?"),
        ("list -x", "no option -x"),
        ("list --all=yes", "--all takes no value"),
        ("list --all --all", "given twice"),
        ("list extra", "'extra'"),
        ("show", "needs SESSION"),
        ("server restart", "'restart'"),
        ("server stop --foreground", "--foreground"),
        ("rpc", "needs --stdio"),
        ("logs @a", "needs --raw"),
        ("logs @a --raw --follow", "no option --follow"),
        ("fetch", "either a Session or all"),
        ("fetch @a --all", "either a Session or all"),
        ("fetch @a --wait", "--wait needs a value"),
        ("fetch @a --wait 25h", "wait_ms"),
        ("fetch @a --until never", "any, result"),
        ("fetch @a --screen=513", "screen"),
        ("fetch @a --screen=many", "whole number"),
        ("fetch @a --screen --no-screen", "contradict"),
        ("fetch @a --max-bytes 262145", "max_bytes"),
        ("fetch @a --max-bytes 0", "max_bytes"),
        ("events --after -1", "whole number"),
        ("scrollback @a --lines 0", "lines"),
        ("new --harness codex --request-id r -- hi", "needs --title"),
        ("new --title t --harness codex -- hi", "needs --request-id"),
        ("new --title t --request-id r -- hi", "needs --harness"),
        ("new --title t --request-id r --harness codx -- hi", "did you mean codex?"),
        ("new --title= --harness codex --request-id r -- hi", "title is blank"),
        (NEW, "prompt"),
        (f"{NEW} --stdin -- hi", "either"),
        (f"{NEW} --cwd /no/such/place -- hi", "does not exist"),
        (f"{NEW} --approval some -- hi", "auto, manual, full"),
        (f"{NEW} --approval full --no-auto-approve -- hi", "contradicts"),
        (f"{NEW} --env NOVALUE -- hi", "KEY=VALUE"),
        (f"{NEW} --harness-option novalue -- hi", "KEY=VALUE"),
        (f"{NEW} --startup-timeout 0 -- hi", "startup_timeout"),
        ("send @a -- hi", "needs --request-id"),
        ("send @a --request-id r", "prompt"),
        ("run -- hi", "Harness"),
        ("run --harness codex --session @a -- hi", "either"),
        ("run --session @a --title t -- hi", "new Session"),
    ],
)
def test_a_wrong_command_line_names_its_cause(shared, arguments, cause):
    assert cause in shared.refused("INVALID_ARGUMENT", *arguments.split())["message"]


@pytest.mark.parametrize("duration", ["", "s", "1.5s", "-1", "1w", "1sm", "1 s", "١", "9" * 30])
def test_a_malformed_duration_is_refused(shared, duration):
    error = shared.refused("INVALID_ARGUMENT", "fetch", "--all", f"--wait={duration}")
    assert "--wait takes a duration" in error["message"]


@pytest.mark.parametrize(
    ("limit", "over"),
    [("24h", "25h"), ("1440m", "1441m"), ("86400s", "86401"), ("86400000ms", "86400001ms")],
)
def test_a_wait_may_be_24_hours_in_any_unit(shared, limit, over):
    assert shared.ok("fetch", "--all", "--wait", limit)["reason"] == "snapshot"
    shared.refused("INVALID_ARGUMENT", "fetch", "--all", "--wait", over)


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        (b"", "is blank"),
        (" \n\u200b".encode(), "is blank"),
        (b"one\ntwo \x1b[201~", "ESC (U+001B) at line 2, column 5"),
        (b"a\0", "NUL"),
        (b"caf\xe9", "invalid UTF-8 (byte 0xE9)"),
        pytest.param(b"x" * 1_000_001, "1,000,000 characters", id="long"),
        pytest.param("😀".encode() * 1_100_000, "1,000,000 characters", id="long-and-wide"),
    ],
)
def test_a_prompt_that_cannot_be_carried_is_refused_by_name(shared, prompt, cause):
    command = new_command("--stdin", prompt=None)
    assert cause in shared.refused("INVALID_ARGUMENT", *command, stdin=prompt)["message"]
    assert shared.ok("list", "--all")["sessions"] == []


@pytest.mark.parametrize("option", ["--title", "--request-id", "--model", "--alias", "--cwd"])
def test_an_argument_that_is_not_utf8_is_refused(shared, option):
    error = shared.refused("INVALID_ARGUMENT", *new_command(option, "caf\udce9"))
    assert option.strip("-").replace("-", "_") in error["message"]
