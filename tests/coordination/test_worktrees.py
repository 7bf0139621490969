import subprocess
from pathlib import Path

import pytest

from tests.cli.checked_rig import unique


@pytest.fixture
def git(shared):
    def git(*arguments):
        return subprocess.check_output(
            ["git", *arguments], cwd=git.root, env=shared.environment, text=True
        )

    git.root = shared.work / f"a repository {unique()}"
    (git.root / "sub").mkdir(parents=True)
    (git.root / "sub" / ".gitignore").write_text("*.log\n")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "base")
    return git


def ran(rig, git, prompt, *options):
    return rig.ok(
        "run", "--harness", "codex", "--worktree", *options, "--", prompt, cwd=git.root / "sub"
    )["session"]


def test_a_clean_worktree_goes_with_its_branch_on_rm_and_not_before(shared, git):
    session = ran(shared, git, "hello")
    path = Path(session["worktree"]["path"])
    assert session["cwd"] == str(path / "sub")
    shared.ok("prune", session["id"], "--older-than", "0")
    assert path.exists()
    shared.ok("rm", session["id"])
    assert not path.exists()
    assert git("branch", "--format=%(refname:short)") == "main\n"


@pytest.mark.parametrize(
    "work",
    [
        "echo more >> .gitignore",
        "touch untracked",
        "touch ignored.log",
        "git commit --allow-empty -qm unmerged",
        "git commit --allow-empty -qm unmerged && git checkout -q --detach HEAD~",
        "git checkout -q --detach && git commit --allow-empty -qm unmerged",
    ],
)
def test_one_that_holds_work_is_kept_and_the_reply_says_why(shared, git, work):
    session = ran(shared, git, f"BASH:{work}")
    worktree = shared.ok("rm", session["id"])["sessions"][0]["worktree"]
    assert ("commits" if "commit" in work else "files") in worktree["kept"]
    assert Path(worktree["path"]).exists()
    assert worktree["branch"] in git("branch")


def test_a_branch_that_was_there_before_is_never_deleted(shared, git):
    git("branch", "mine")
    shared.ok("rm", ran(shared, git, "BASH:git commit --allow-empty -qm added", "mine")["id"])
    assert git("log", "--format=%s", "mine") == "added\nbase\n"


def test_one_that_a_fork_works_in_is_kept(shared, git):
    session = ran(shared, git, "hello")
    shared.ok("fork", session["id"], "--request-id", unique())
    assert "another Session" in shared.ok("rm", session["id"])["sessions"][0]["worktree"]["kept"]


def test_a_refusal_or_a_failed_launch_leaves_no_worktree(shared, git):
    run = ("run", "--harness", "codex", "--worktree")
    outside = shared.refused("INVALID_ARGUMENT", *run, "--", "hi", cwd=shared.home)
    assert "not a git repository" in outside["message"]
    for branch in ("main", "a..b"):
        shared.refused("INVALID_ARGUMENT", *run, branch, "--", "hi", cwd=git.root)
    broken = {"DLGT_CODEX_BIN": shared.program("exit 1")}
    shared.refused("LAUNCH_FAILED", *run, "--", "hi", cwd=git.root, env=broken)
    assert len(git("worktree", "list").splitlines()) == len(git("branch").splitlines()) == 1
