"""v1, "Output contract" and "Top-level help"; the contract's `--pretty` and `--human`."""

import json
import os
import pty

import pytest

import dlgt
from dlgt.cli.table import COMMANDS
from tests.cli.checked_rig import new_command, send_command

V1_HELP = """\
DELEGATION
  new          Create a Session with its first prompt
  restart      Restart a Session
  send         Send work to an existing idle Session or --resume a provider conversation
  fetch        Read new state, results, events, and screen from a cursor
  cancel       Interrupt the active execution
SESSIONS
  list, ls     List Sessions
  show         Show Session state and latest result
  attach       Attach to the Session screen
  stop         Stop the Session
OBSERVABILITY
  events       Read or follow lifecycle events
  scrollback   Read rendered terminal scrollback
  logs         Read raw retained PTY bytes (requires --raw)
CONFIGURATION
  models       Discover Harness models
  profiles     List or inspect Profiles
  harnesses    List Harness capabilities
  doctor       Diagnose the local dlgt installation
  skill        Print the embedded dlgt skill
RUNTIME
  server       Run or stop the daemon
  update       Install the latest release and embedded Skills
  rpc          Use JSONL RPC
""".splitlines()
HOSTILE = r"BASH:printf 'a\033]0;owned\007b\033[2Jc\342\200\256d'"


@pytest.fixture(scope="module")
def session(shared):
    return shared.idle("SAY:héllo 語", title="a [bold]title")


def on_a_terminal(rig, *arguments, **env):
    master, slave = pty.openpty()
    env = rig.environment | {"TERM": "xterm-256color", "COLUMNS": "200"} | env
    with (
        rig.start(*arguments, stdout=slave, stderr=slave, env=env),
        open(master, "rb", 0) as screen,
    ):
        os.close(slave)
        shown = b""
        try:
            while data := screen.read(4096):
                shown += data
        except OSError:  # how Linux reports the end of a PTY's output
            pass
    return shown


def test_output_is_compact_deterministic_and_starts_with_ok(shared, session):
    first, second = (shared.cli("show", session) for _ in range(2))
    compact = json.dumps(first.json, separators=(",", ":"), ensure_ascii=False)
    assert first.stdout == second.stdout == compact.encode() + b"\n"
    assert first.stdout.startswith(b'{"ok":true,')


def test_output_is_utf8_in_any_locale(shared, session):
    for style in ([], ["--pretty"], ["--human"]):
        outcome = shared.cli("show", session, *style, env={"LC_ALL": "C", "LANG": "C"})
        assert "héllo 語".encode() in outcome.stdout


@pytest.mark.parametrize("address", [None, "@nobody"])
def test_pretty_is_the_same_document_indented(shared, session, address):
    plain, pretty = (shared.cli("show", address or session, *more) for more in ([], ["--pretty"]))
    assert (pretty.json, pretty.status) == (plain.json, plain.status)
    assert pretty.stdout.startswith(b'{\n  "ok": ')


def test_version_is_a_document(shared):
    assert shared.ok("--version") == {"version": dlgt.__version__}


def test_help_has_v1s_lines_in_v1s_order_and_starts_no_daemon(rig):
    text = rig.cli("--help").stdout.decode()
    assert text.startswith("dlgt - local subagent runtime\n\nUSAGE\n  dlgt <COMMAND> [OPTIONS]\n")
    assert [line for line in text.splitlines() if line in V1_HELP] == V1_HELP
    assert rig.cli("help").stdout.decode() == rig.cli().stdout.decode() == text
    assert not os.path.exists(rig.paths.home)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_commands_help_has_two_spellings_and_names_every_option(shared, command):
    first, second = shared.cli(command, "--help"), shared.cli("help", command)
    assert (first.status, first.stderr, first.stdout) == (0, b"", second.stdout)
    assert all(option.flag.encode() in first.stdout for option in COMMANDS[command].options)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("list", "a [bold]title"),
        ("list --all-versions", "a [bold]title"),
        ("show {}", "#1 completed"),
        ("fetch {}", "héllo 語"),
        ("fetch --all", "snapshot · cursor"),
        ("cancel {}", "Nothing was running."),
        ("events {}", "session.idle #1 completed"),
        ("scrollback {}", ""),
        ("server start", "socket: "),
    ],
)
def test_human_views_are_text(shared, session, arguments, expected):
    outcome = shared.cli(*arguments.format(session).split(), "--human")
    assert (outcome.status, outcome.stderr) == (0, b"")
    assert expected in outcome.stdout.decode()
    assert not outcome.stdout.startswith(b"{")


def test_human_views_of_a_sessions_life(shared):
    def said(command, *arguments):
        return shared.cli(command, "--human", *arguments).stdout.decode()

    assert "#1 confirmed" in said(*new_command("--alias", "@life", prompt="HANG"))
    assert "#1 canceled" in said("cancel", "@life")
    assert "#2 confirmed" in said(*send_command("@life"))
    assert "@life  idle" in said("restart", "@life")
    assert said("stop", "@life").endswith("  stopped\n")


def test_a_human_error_goes_to_stderr_with_the_same_status(shared):
    outcome = shared.cli("send", shared.busy(), "--human", "--request-id", "r", "--", "more")
    assert (outcome.status, outcome.stdout) == (5, b"")
    assert outcome.stderr.startswith(b"dlgt: SESSION_BUSY: ")


@pytest.mark.parametrize("command", ["show", "fetch"])
def test_human_views_escape_terminal_controls_in_an_agents_text(shared, command):
    text = shared.cli(command, shared.idle(HOSTILE), "--human").stdout.decode()
    assert r"a\x1b]0;owned\x07b\x1b[2Jc\u202ed" in text
    assert not set(text) & set("\x1b\x07\u202e")


def test_human_views_have_colour_on_a_terminal_unless_no_color_is_set(shared, session):
    assert b"\x1b[32m" in on_a_terminal(shared, "list", "--human")
    plain = on_a_terminal(shared, "list", "--human", NO_COLOR="1")
    assert b"idle" in plain
    assert b"\x1b[32m" not in plain


def test_a_human_run_reports_status_to_a_terminal_and_only_the_answer_to_a_pipe(shared):
    command = ["run", "--harness", "codex", "--human", "--", "SAY:the answer"]
    shown = on_a_terminal(shared, *command)
    assert shown.index(b"7501;state=working") < shown.index(b"7501;state=done")
    assert shared.cli(*command).stdout == b"the answer\n"
