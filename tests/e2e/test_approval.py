import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def outside():
    # Not under /tmp, which Codex's sandbox leaves writable.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        yield Path(directory, "escaped")


def git(rig, *arguments):
    command = ["git", *arguments]
    return subprocess.check_output(command, cwd=rig.work, env=rig.environment, text=True)


def test_by_default_codex_cannot_write_outside_its_workspace(real, outside):
    session = real.new(f"BASH:touch inside {outside}", "codex")
    assert "Read-only file system" in real.result(session)["final_text"]
    assert (real.work / "inside").exists()
    real.ask(session, f"REVIEW_DENY ESCALATE:touch {outside}")
    assert not outside.exists()


def test_a_commit_goes_through_by_codexs_reviewer_and_its_config_is_untouched(real):
    git(real, "init", "-q")
    config = real.home / ".codex" / "config.toml"
    session = real.new("BASH:git commit --allow-empty -m sandboxed", "codex")
    assert "Read-only file system" in real.result(session)["final_text"]
    assert (
        real.ask(session, "ESCALATE:git commit --allow-empty -m reviewed")["status"] == "completed"
    )
    assert git(real, "log", "--format=%s") == "reviewed\n"

    git(real, "worktree", "add", "-q", str(real.root / "linked"))
    real.result(real.new("in a worktree", "codex", cwd=str(real.root / "linked")))
    assert "trust_level" not in config.read_text()


def test_under_full_there_is_no_guard(real, harness, outside):
    ran = real.cli("run", "--harness", harness, "--approval", "full", "--", f"BASH:touch {outside}")
    assert ran["ok"]
    assert outside.exists()


@pytest.mark.parametrize("option", ["--no-auto-approve", "--approval=manual"])
def test_under_manual_the_session_is_blocked_and_the_command_has_not_run(real, harness, option):
    ran = real.cli("run", "--harness", harness, option, "--", "ESCALATE:touch asked-first")
    assert (ran.status, ran["error"]["code"]) == (4, "SESSION_BLOCKED")
    assert ran["session"]["blocked_on"]["kind"] == "permission"
    page = real.cli("fetch", ran["session"]["id"], "--until", "result", "--wait", "1m")
    assert page["reason"] == "blocked"
    assert "touch asked-first" in "\n".join(page["sessions"][0]["screen"]["live"])
    assert real.cli("send", ran["session"]["id"], "--request-id", "x", "--", "yes").status == 4
    assert not (real.work / "asked-first").exists()


def test_claudes_auto_mode_runs_what_its_classifier_allows(real):
    ran = real.cli("run", "--harness", "claude", "--", "BASH:python3 -c 'print(6 * 7)'")
    assert ran["result"]["final_text"] == "Tool said: 42"


def test_the_bypass_harness_option_of_v1_means_full(real):
    option = "--harness-option=dangerously-skip-permissions=true"
    assert (
        real.cli("run", "--harness", "claude", option, "--", "hi")["session"]["approval"] == "full"
    )


def test_a_question_blocks_claude(real):
    assert real.settle(real.new("ASK"))["session"]["blocked_on"]["kind"] == "question"


def test_a_dialog_with_no_hook_in_mid_turn_blocks_with_the_screen(real):
    (real.home / ".claude.json").write_text('{"hasCompletedOnboarding": true}')
    session = real.new("BASH:python3 -c 'print(1)'")
    page = real.cli("fetch", session, "--until", "result", "--wait", "1m")
    assert page["reason"] == "blocked"
    assert page["sessions"][0]["session"]["blocked_on"]["kind"] == "dialog"
    assert "classifier" in "\n".join(page["sessions"][0]["screen"]["live"])
