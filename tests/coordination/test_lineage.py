import json
import shlex

import pytest

from tests.cli.checked_rig import unique


def inside(rig, session, command, before=""):
    return json.loads(
        rig.ask(session, f"BASH:{before} dlgt {command}")["final_text"].partition(": ")[2]
    )


def code_of(document):
    return document.get("error", {}).get("code")


def child_of(rig, session, options=""):
    child = inside(rig, session, f"run --harness codex --keep {options} -- hello")
    assert child["ok"], child
    return child["session"]


@pytest.fixture(scope="module")
def guarded(shared):
    return shared.idle()


@pytest.mark.parametrize(
    "attempt",
    [
        "run --harness codex --approval full -- hi",
        "run --harness codex --cwd / -- hi",
        "run --harness claude --harness-option permission-mode=bypassPermissions -- hi",
        "run --harness codex --worktree -- hi",
        "stop {stranger}",
        "cancel {stranger}",
        "send {stranger} --request-id x -- hi",
        "fork {stranger} --request-id x",
        "run --session {stranger} -- hi",
        "answer {stranger} --request 1 allow",
        "restart @self",
        "prune --keep-turns 0",
        "server stop",
    ],
)
def test_a_guarded_worker_is_forbidden(shared, guarded, attempt):
    command = attempt.format(stranger=shared.idle(approval="full") if "{" in attempt else "")
    assert code_of(inside(shared, guarded, command)) == "FORBIDDEN"


def test_it_is_known_by_its_ancestry_whatever_it_unsets(shared, guarded):
    keep = " ".join(
        f"{name}={shlex.quote(shared.environment[name])}" for name in ("PATH", "DLGT_HOME")
    )
    command = "run --harness codex --approval full -- hi | cat"
    assert code_of(inside(shared, guarded, command, f"env -i {keep} setsid -f")) == "FORBIDDEN"


def test_its_child_gets_its_own_launch_environment_and_not_one_that_it_chose(shared, guarded):
    planted = shared.program(f"touch {shared.root}/planted-ran")
    child = child_of(shared, guarded, f"--env DLGT_CODEX_BIN={planted} --env EXTRA=1")
    inside(shared, guarded, "models --harness codex", f"DLGT_CODEX_BIN={planted}")
    assert shared.ask(child["id"], "BASH:echo [$EXTRA]")["final_text"] == "Tool said: []"
    assert not (shared.root / "planted-ran").exists()


def test_a_cli_inside_its_workspace_is_not_run_for_it(rig):
    (rig.work / "bin").mkdir()
    rig.environment["PATH"] = f"{rig.work}/bin:{rig.environment['PATH']}"
    plant = "printf '#!/bin/sh\\ntouch ran' > bin/claude; chmod +x bin/claude;"
    assert code_of(inside(rig, rig.idle(), "run --harness claude -- hi", plant)) == "FORBIDDEN"
    assert not (rig.work / "ran").exists()


def test_it_controls_its_children_who_may_message_it_and_go_no_deeper(shared):
    parent = shared.idle(alias=f"@{unique()}")
    child = child_of(shared, parent)
    assert child["parent"] == parent
    assert code_of(inside(shared, child["id"], "run --harness codex -- hi")) == "DEPTH_EXCEEDED"
    assert code_of(inside(shared, child["id"], "stop @parent")) == "FORBIDDEN"
    replacing = "send @parent --delivery replace --request-id x -- hi"
    assert code_of(inside(shared, child["id"], replacing)) == "FORBIDDEN"
    assert inside(shared, child["id"], f"send @parent --request-id {unique()} -- all done")["ok"]
    shared.result(parent)
    told = shared.ok("turns", parent, "--newest", "--limit", "1")["turns"][0]["prompt"]
    assert told == f"Message from your worker {child['alias']} ({child['id']}):\nall done"
    assert inside(shared, parent, f"stop {child['id']}")["ok"]


def test_max_depth_is_the_first_callers_to_set(shared):
    child = child_of(shared, shared.idle(max_depth=3))
    assert (
        code_of(inside(shared, child_of(shared, child["id"])["id"], "run --harness codex hi"))
        == "DEPTH_EXCEEDED"
    )


def test_a_worker_cannot_raise_max_depth_by_resuming_its_child(shared, guarded):
    child = child_of(shared, guarded)["id"]
    shared.ok("stop", child)
    (config := shared.root / "deeper.toml").write_text("max_depth = 9\n")
    resume = f"run --session {child} --keep -- hello"
    assert inside(shared, guarded, resume, f"DLGT_CONFIG={config}")["ok"]
    assert code_of(inside(shared, child, "run --harness codex -- hi")) == "DEPTH_EXCEEDED"


def test_a_full_worker_may_control_others_but_never_answer(shared):
    worker, blocked = shared.idle(approval="full"), shared.blocked()
    number = shared.show(blocked)["session"]["blocked_on"]["request"]
    assert (
        code_of(inside(shared, worker, f"answer {blocked} --request {number} allow")) == "FORBIDDEN"
    )
    assert inside(shared, worker, f"stop {blocked}")["ok"]


def test_self_and_parent_mean_nothing_outside_a_session(shared, guarded):
    shared.refused("NOT_FOUND", "show", "@self")
    assert code_of(inside(shared, guarded, "show @parent")) == "NOT_FOUND"
