"""The commands and thread settings that Codex is started with."""

import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dlgt.core.spec import Spec
from dlgt.harness.interface import Workplace
from dlgt.process.tree import Command
from dlgt.protocol.replies import Approval

# What a Codex that is our caller puts in its shell's environment.
_CALLERS_VARIABLES = frozenset(
    f"CODEX_{name}"
    for name in ("THREAD_ID", "SESSION_ID", "CI", "SANDBOX", "SANDBOX_NETWORK_DISABLED")
)
_PERMISSIONS = {
    Approval.AUTO: ("workspace-write", "on-request", "auto_review"),
    Approval.MANUAL: ("workspace-write", "on-request", "user"),
    Approval.FULL: ("danger-full-access", "never", "user"),
}


def codex_command(workplace: Workplace, cwd: Path, arguments: Sequence[str]) -> Command:
    environment = {k: v for k, v in workplace.environment.items() if k not in _CALLERS_VARIABLES}
    argv = [_native(workplace.executable), *arguments, "-c", "check_for_update_on_startup=false"]
    return Command(argv, cwd, environment)


def _native(executable: str) -> str:
    """npm's `codex` is a Node script that starts a binary. Skipping it saves 40 ms and 40 MiB."""
    script = Path(executable).resolve()
    if script.parts[-4:] != ("@openai", "codex", "bin", "codex.js"):
        return executable
    package = script.parent.parent
    processor = "x64" if platform.machine() == "x86_64" else "arm64"
    for scope in (package / "node_modules" / "@openai", package.parent):
        for binary in scope.glob(f"codex-{sys.platform}-{processor}/vendor/*/bin/codex"):
            return str(binary)
    return executable


def thread_settings(spec: Spec) -> dict[str, Any]:
    """A resumed thread forgets some of these, so they are sent each time."""
    sandbox, policy, reviewer = _PERMISSIONS[spec.approval]
    # Trust that is given here is not written to the user's config.
    trust = {"trust_level": "untrusted" if spec.confined else "trusted"}
    config: dict[str, Any] = {"projects": {str(key): trust for key in _trust_keys(spec.cwd)}}
    if spec.approval is Approval.AUTO:
        config["sandbox_workspace_write.network_access"] = True
    if spec.effort:
        config["model_reasoning_effort"] = spec.effort
    return {
        "cwd": str(spec.cwd),
        "model": spec.model,
        "sandbox": sandbox,
        "approvalPolicy": policy,
        "approvalsReviewer": reviewer,
        "developerInstructions": spec.instructions,
        "config": config,
    }


def _trust_keys(cwd: Path) -> list[Path]:
    """The directory, and the root of its repository, whose config applies in it too."""
    root = next((path for path in (cwd, *cwd.parents) if (path / ".git").exists()), cwd)
    return [cwd, root]
