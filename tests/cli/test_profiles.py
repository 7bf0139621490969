"""Profiles and the launch environment, as a launched Harness sees them."""

import json

import pytest

from tests.cli.checked_rig import argv_of

CONFIG = """\
[profiles.review]
harness = "claude"
model = "best"
effort = "high"
auto_approve = false
harness_options = ["add-dir=/usr"]

[profiles.sealed]
harness = "codex"
clean_env = true
pass_env = ["PASSED"]
env = { KEPT = "profile-secret", REPLACED = "profile", REMOVED = "profile" }
unset_env = ["LANG"]

[profiles.partial]
model = "best"
"""
DUMP = "BASH:env -0 > environment"


@pytest.fixture
def config(dlgt):
    file = dlgt.home / ".config" / "dlgt" / "config.toml"
    file.parent.mkdir(parents=True)
    file.write_text(CONFIG)
    return file


def new(dlgt, *options, prompt="hello", env=None):
    return dlgt.cli("new", "--title", "t", "--request-id", "1", *options, "--", prompt, env=env)


def dumped_environment(dlgt, session):
    assert dlgt.result(session)["status"] == "completed"
    entries = (dlgt.work / "environment").read_text().split("\0")[:-1]
    return dict(entry.split("=", 1) for entry in entries)


def claude_arguments(dlgt):
    (argv,) = (argv_of(p) for p in dlgt.processes() if "--name=t" in argv_of(p))
    return argv


def test_bare_profiles_is_profiles_list_and_needs_no_daemon(dlgt, config):
    listed = dlgt.cli("profiles")
    assert [profile["name"] for profile in listed["profiles"]] == ["partial", "review", "sealed"]
    assert dlgt.cli("profiles", "list").stdout == listed.stdout
    assert dlgt.cli("profiles", "show", "review")["profile"] == listed["profiles"][1]
    assert not (dlgt.home / ".dlgt").exists()


def test_profiles_show_the_names_of_variables_but_no_value(dlgt, config):
    shown = dlgt.cli("profiles", "show", "sealed")
    assert shown["profile"]["env"] == ["KEPT", "REPLACED", "REMOVED"]
    call = json.dumps({"id": 1, "method": "profile.list"})
    for outcome in (shown, dlgt.cli("profiles"), dlgt.cli("rpc", "--stdio", stdin=call)):
        assert b"sealed" in outcome.stdout
        assert b"profile-secret" not in outcome.stdout


def test_a_missing_profile_is_not_found(dlgt, config):
    for outcome in (dlgt.cli("profiles", "show", "reviw"), new(dlgt, "--profile", "reviw")):
        assert (outcome.status, outcome["error"]["code"]) == (1, "NOT_FOUND")


def test_a_profile_or_an_option_must_choose_the_harness(dlgt, config):
    assert new(dlgt, "--profile", "partial")["error"]["code"] == "INVALID_ARGUMENT"
    assert new(dlgt, "--profile", "partial", "--harness", "codex")["session"]["model"] == "best"


def test_the_client_expands_a_profile_so_an_edit_needs_no_new_daemon(dlgt, config):
    dlgt.cli("server", "start")
    config.write_text(CONFIG.replace('"high"', '"low"'))
    session = new(dlgt, "--profile", "review")["session"]
    chosen = [session[key] for key in ("harness", "model", "effort", "approval")]
    assert chosen == ["claude", "best", "low", "manual"]


def test_options_beat_the_profile_and_follow_its_harness_options(dlgt, config):
    options = ["--model", "haiku", "--approval", "auto", "--harness-option", "add-dir=/opt"]
    new(dlgt, "--profile", "review", *options, "--harness-option", "verbose=")
    assert claude_arguments(dlgt)[-6:] == [
        *("--permission-mode=auto", "--add-dir=/usr", "--add-dir=/opt", "--verbose"),
        *("--model=haiku", "--effort=high"),
    ]


def test_a_later_edit_does_not_change_a_restarted_session(dlgt, config):
    session = new(dlgt, "--profile", "review")["session"]["id"]
    dlgt.result(session)
    config.write_text('[profiles.review]\nharness = "codex"\neffort = "low"\n')
    assert dlgt.cli("restart", session)["session"]["effort"] == "high"
    assert "--add-dir=/usr" in claude_arguments(dlgt)


def test_the_environment_is_the_callers_and_never_the_daemons(dlgt):
    dlgt.cli("server", "start", env={"FIRST_CALLER": "1", "SSH_AUTH_SOCK": "/first"})
    created = new(dlgt, "--harness", "codex", prompt=DUMP, env={"THIS_CALLER": "é = 2"})
    seen = dumped_environment(dlgt, created["session"]["id"])
    assert seen["THIS_CALLER"] == "é = 2"
    assert not {"FIRST_CALLER", "SSH_AUTH_SOCK"} & seen.keys()


def test_environment_options_beat_the_profile_which_beats_the_clean_base(dlgt, config):
    options = ["--pass-env", "ALSO", "--env", "REPLACED=option", "--unset-env", "REMOVED"]
    callers = dict.fromkeys(("PASSED", "ALSO", "DROPPED", "KEPT"), "caller")
    created = new(dlgt, "--profile", "sealed", *options, prompt=DUMP, env=callers)
    seen = dumped_environment(dlgt, created["session"]["id"])
    assert {name: seen.get(name) for name in (*callers, "REPLACED", "REMOVED", "LANG")} == {
        "PASSED": "caller",
        "ALSO": "caller",
        "KEPT": "profile-secret",
        "REPLACED": "option",
        **dict.fromkeys(("DROPPED", "REMOVED", "LANG")),
    }


def test_restart_takes_a_fresh_environment_and_replays_none(dlgt):
    session = new(dlgt, "--harness", "claude", "--env", "OLD=1")["session"]["id"]
    dlgt.result(session)
    assert dlgt.cli("restart", session, "--env", "NEW=2").status == 0
    dlgt.send(session, DUMP)
    seen = dumped_environment(dlgt, session)
    assert (seen.get("OLD"), seen.get("NEW")) == (None, "2")


def test_a_session_cannot_turn_claudes_updater_back_on(dlgt):
    created = new(dlgt, "--harness", "claude", "--env", "DISABLE_AUTOUPDATER=0", prompt=DUMP)
    assert dumped_environment(dlgt, created["session"]["id"])["DISABLE_AUTOUPDATER"] == "1"


def test_the_harness_is_looked_up_on_the_launch_environments_path(dlgt):
    error = new(dlgt, "--harness", "codex", "--env", f"PATH={dlgt.work}")["error"]
    assert (error["code"], error["hint"]) == ("LAUNCH_FAILED", "install it, or set DLGT_CODEX_BIN")


def test_send_accepts_no_profile(dlgt, config):
    sent = dlgt.cli("send", "@a", "--resume", "--profile", "review", "--request-id", "1", "--", "x")
    assert sent["error"]["code"] == "INVALID_ARGUMENT"
    assert "--profile" in sent["error"]["message"]
