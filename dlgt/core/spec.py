"""What was chosen for a Session. It is stored, and holds for every launch of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen

from dlgt.protocol.replies import Approval


@frozen(kw_only=True)
class Limits:
    budget_tokens: int | None = None
    turn_budget_tokens: int | None = None
    time_limit_ms: int | None = None
    keep_turns: int | None = None
    sleep_after_ms: int = 10 * 60 * 1000  # 0 is never
    replay_window_ms: int = 12 * 60 * 60 * 1000
    max_depth: int = 2


@frozen(kw_only=True)
class Checkout:
    """A git worktree that dlgt made."""

    path: Path
    git_dir: Path
    branch: str
    made_branch: bool


@frozen(kw_only=True)
class Lineage:
    parent_id: str
    ancestors: tuple[int, ...]  # their keys, the parent's last


@frozen(kw_only=True)
class Spec:
    title: str
    cwd: Path
    model: str | None = None
    effort: str | None = None
    approval: Approval = Approval.AUTO
    options: tuple[str, ...] = ()
    instructions: str | None = field(default=None, repr=False)
    # A guarded worker's child loads no hooks, MCP servers or config from the workspace.
    confined: bool = False
    # What the config file says of this Harness.
    config: Mapping[str, Any] = field(factory=dict)
    profile: str | None = None
    limits: Limits = Limits()
    checkout: Checkout | None = None
    lineage: Lineage | None = None
    is_fork: bool = False

    @property
    def ancestors(self) -> tuple[int, ...]:
        return self.lineage.ancestors if self.lineage else ()
