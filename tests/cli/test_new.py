"""v1, "new"."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.checked_rig import argv_of, new_command, unique


def launch_arguments(rig, session):
    """The stand-in for Claude Code shows its own."""
    return rig.cli("logs", session, "--raw").stdout.decode().split()


def test_new_returns_a_busy_session_and_a_confirmed_first_execution(shared, harness):
    receipt = shared.ok(*new_command("--title", "run review", prompt="HANG", harness=harness))
    assert (receipt["execution_seq"], receipt["submission"]) == (1, "confirmed")
    assert receipt.keys() == {"session", "execution_seq", "submission", "cursor"}
    expected = {"title": "run review", "harness": harness, "state": "busy", "effort": None}
    assert receipt["session"].items() >= (expected | {"cwd": str(shared.work)}).items()


def test_the_receipts_cursor_misses_nothing_of_a_fast_turn(shared, harness):
    receipt = shared.ok(*new_command(prompt="SAY:quick", harness=harness))
    shared.result(session := receipt["session"]["id"])
    (bucket,) = shared.ok("fetch", session, "--cursor", receipt["cursor"])["sessions"]
    assert [event["type"] for event in bucket["events"]] == ["session.busy", "session.idle"]
    assert [result["final_text"] for result in bucket["results"]] == ["quick"]


def test_model_effort_and_harness_options_reach_claude(shared):
    options = ["--model", "opus", "--effort", "high"]
    options += ["--harness-option", "add-dir=/a", "--harness-option", "add-dir=/b"]
    session = shared.ok(*new_command(*options, harness="claude"))["session"]
    assert (session["model"], session["effort"]) == ("opus", "high")
    expected = {"--model=opus", "--effort=high", "--add-dir=/a", "--add-dir=/b"}
    assert set(launch_arguments(shared, session["id"])) >= expected


@pytest.mark.parametrize(
    ("options", "approval", "mode"),
    [
        ("", "auto", "auto"),
        ("--no-auto-approve", "manual", "manual"),
        ("--approval full", "full", "bypassPermissions"),
        ("--harness-option permission-mode=plan", "manual", "plan"),
        ("--harness-option dangerously-skip-permissions=true", "full", "bypassPermissions"),
    ],
)
def test_approval_chooses_claudes_one_permission_mode(shared, options, approval, mode):
    session = shared.ok(*new_command(*options.split(), harness="claude"))["session"]
    assert (session["approval"], session["auto_approve"]) == (approval, approval != "manual")
    modes = [word for word in launch_arguments(shared, session["id"]) if "permission" in word]
    assert modes == [f"--permission-mode={mode}"]


@pytest.mark.parametrize(("harness", "option"), [("claude", "resume=x"), ("codex", "any=thing")])
def test_managed_options_and_any_for_codex_are_refused(shared, harness, option):
    command = new_command("--harness-option", option, harness=harness)
    assert "option" in shared.refused("INVALID_ARGUMENT", *command)["message"]


def test_cwd_is_relative_to_the_caller_resolved_and_trusted(shared):
    (real := shared.root / "réal dir").mkdir()
    (shared.work / "link").symlink_to(real)
    session = shared.ok(*new_command("--cwd", "link", prompt="BASH:pwd", harness="claude"))
    assert session["session"]["cwd"] == str(real)
    assert shared.result(session["session"]["id"])["final_text"] == f"Tool said: {real}"
    projects = json.loads((shared.home / ".claude.json").read_text())["projects"]
    assert projects[str(real)]["hasTrustDialogAccepted"]


def test_stdin_gives_the_exact_prompt_up_to_a_million_characters(shared):
    prompt = f"{unique()}\n\t--help  😀".ljust(1_000_000, "語")
    shared.ok(*new_command("--stdin", prompt=None), stdin=prompt)
    assert shared.model.wait_for(prompt[:12]).prompt == prompt


def test_a_request_id_is_one_to_128_bytes(shared):
    assert shared.ok(*new_command("--request-id", "é" * 64))["execution_seq"] == 1
    for bad in ("", "é" * 64 + "x"):
        error = shared.refused("INVALID_ARGUMENT", *new_command("--request-id", bad))
        assert error["message"].startswith("request_id ")


def test_a_retry_replays_the_original_receipt_even_after_the_session_has_moved_on(shared):
    command = new_command("--alias", "@retried", prompt=(prompt := unique()))
    receipt = shared.ok(*command)
    shared.result("@retried")
    assert shared.ok(*command, env={"CHANGED": "1"}) == receipt | {"replayed": True}
    shared.ok("stop", "@retried")
    assert shared.ok(*command) == receipt | {"replayed": True}
    assert shared.model.prompts().count(prompt) == 1


def test_the_same_request_id_with_another_payload_is_refused(shared):
    same = ("--request-id", unique())
    shared.ok(*new_command(*same))
    for command in (new_command(*same, prompt="hello "), new_command(*same, "--title", "other")):
        assert "different request" in shared.refused("INVALID_ARGUMENT", *command)["message"]


def test_concurrent_calls_with_one_request_id_make_one_session_and_one_turn(shared):
    command = new_command(prompt=(prompt := unique()))
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: shared.ok(*command), range(8)))
    (session,) = {receipt["session"]["id"] for receipt in receipts}
    assert sum("replayed" in receipt for receipt in receipts) == 7
    shared.result(session)
    assert shared.model.prompts().count(prompt) == 1


def test_a_failed_launch_keeps_no_receipt_alias_or_session(shared, harness):
    command = new_command("--alias", alias := f"@{unique()}", harness=harness)
    env = {f"DLGT_{harness.upper()}_BIN": shared.program("echo out of cheese; exit 7")}
    error = shared.refused("LAUNCH_FAILED", *command, env=env)
    assert "out of cheese" in error["message"]
    assert "session_id" not in error
    shared.refused("NOT_FOUND", "show", error["launch_id"])
    shared.refused("NOT_FOUND", "show", alias)
    assert "replayed" not in shared.ok(*command)


def test_a_missing_harness_is_a_launch_failure_that_says_so(shared):
    error = shared.refused("LAUNCH_FAILED", *new_command("--env", "PATH=/nowhere"))
    assert "codex is not on" in error["message"]


def test_startup_is_bounded_and_leaves_no_process(rig, harness):
    env = {f"DLGT_{harness.upper()}_BIN": rig.program("exec sleep 600")}
    command = new_command("--startup-timeout", "300ms", harness=harness)
    assert "0.3 s" in rig.refused("LAUNCH_FAILED", *command, env=env)["message"]
    assert len(rig.daemon().children(recursive=True)) == 1, "only the reaper"
    assert os.listdir(rig.paths.launches) == []


def test_a_harness_that_dies_before_it_takes_the_first_prompt_is_a_launch_failure(rig):
    with ThreadPoolExecutor() as pool:
        launching = pool.submit(
            rig.refused, "LAUNCH_FAILED", *new_command("--alias", "@a", prompt="LATE:never")
        )
        session = rig.wait_for_event(None, "session.busy")["session_id"]
        for process in rig.processes():
            if "app-server" in argv_of(process):
                process.kill()
        assert launching.result()["session_id"] == session
    assert rig.ok("list")["sessions"] == []
    assert rig.ok(*new_command("--alias", "@a"))["submission"] == "confirmed"


def test_an_unconfirmed_prompt_is_pending_then_confirmed_on_replay_and_never_resent(shared):
    gate = unique()
    commands = [new_command(prompt=f"{h} LATE:{gate}", harness=h) for h in ("claude", "codex")]
    with ThreadPoolExecutor() as pool:
        receipts = list(pool.map(lambda command: shared.ok(*command), commands))
    shared.model.open_gate(gate)
    for command, receipt in zip(commands, receipts, strict=True):
        assert receipt["submission"] == "pending"
        assert shared.ok(*receipt["action"].split()[1:])["reason"] == "result"
        again = shared.ok(*command)
        assert (again["submission"], again["execution_seq"]) == ("confirmed", 1)
        assert shared.model.prompts().count(command[-1]) == 1
