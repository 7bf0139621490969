"""A Session's own git worktree and branch."""

import secrets
from collections.abc import Mapping
from pathlib import Path

import trio

from dlgt.core.spec import Checkout
from dlgt.protocol.errors import DlgtError, invalid

_GIT_SECONDS = 600
# As a git hook has them, these would point git at another repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_adding = trio.Lock()  # git's own locks fail, and do not wait


async def _git(cwd: Path, environment: Mapping[str, str] | None, *arguments: str) -> str:
    """Raises INVALID_ARGUMENT with git's own words."""
    variables = environment and {k: v for k, v in environment.items() if k not in _REDIRECTING}
    try:
        with trio.fail_after(_GIT_SECONDS):
            ran = await trio.run_process(
                ["git", "-c", "core.fsmonitor=false", *arguments],
                cwd=cwd,
                env=variables,
                capture_stdout=True,
                capture_stderr=True,
                check=False,
            )
    except (OSError, trio.TooSlowError) as error:
        raise invalid(f"cannot run git: {error}") from None
    if ran.returncode:
        raise invalid(f"git: {ran.stderr.decode(errors='replace').strip()[-500:]}")
    return ran.stdout.decode(errors="surrogateescape").removesuffix("\n")


async def create(
    cwd: Path, branch: str, parent: Path, environment: Mapping[str, str]
) -> tuple[Checkout, Path]:
    """Returns it, and the directory in it that stands where `cwd` does."""
    root = Path(await _git(cwd, environment, "rev-parse", "--show-toplevel"))
    name = f"{root.name}-{secrets.token_hex(3)}"
    path, branch = parent / name, branch or f"dlgt/{name.rpartition('-')[2]}"
    await _git(cwd, environment, "check-ref-format", f"refs/heads/{branch}")
    async with _adding:
        found = await _git(cwd, environment, "branch", "--list", "--format=%(refname)", branch)
        how = [str(path), branch] if found else ["-b", branch, str(path), "HEAD"]
        await _git(cwd, environment, "worktree", "add", "--quiet", *how)
    git_dir = Path(await _git(path, environment, "rev-parse", "--absolute-git-dir"))
    inside = path / cwd.relative_to(root)
    inside.mkdir(parents=True, exist_ok=True)
    return Checkout(path=path, git_dir=git_dir, branch=branch, made_branch=not found), inside


async def remove(checkout: Checkout) -> str | None:
    """Remove it, and a branch made for it, if no work would be lost. Otherwise say why not."""
    if not checkout.path.exists():
        return None
    # Not by its `.git` file, which the Session could have pointed at a config of its own.
    where = (f"--git-dir={checkout.git_dir}", f"--work-tree={checkout.path}")
    common = checkout.git_dir.parent.parent
    try:
        status = ("status", "--porcelain", "--ignored", "--untracked-files=normal")
        if await _git(checkout.path, None, *where, *status, "--ignore-submodules=dirty"):
            return "it has uncommitted, untracked or ignored files"
        own = [f"refs/heads/{checkout.branch}"] if checkout.made_branch else []
        others = [f"--exclude={checkout.branch}"] if checkout.made_branch else []
        others += ["--branches", "--remotes", "--tags"]
        if await _git(
            checkout.path, None, *where, "rev-list", "-1", "HEAD", *own, "--not", *others
        ):
            return "it has commits that no other branch has"
        await _git(common, None, "worktree", "remove", str(checkout.path))
        if checkout.made_branch:
            await _git(common, None, "branch", "-D", checkout.branch)
    except DlgtError as error:
        return error.message
    return None
