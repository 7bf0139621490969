"""The keyword arguments that several methods of the Python API share. Times are in seconds."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

from dlgt.protocol.replies import Approval


class LaunchOptions(TypedDict, total=False):
    """What each start of a process is given anew."""

    startup_timeout: float | None
    clean_env: bool
    pass_env: Sequence[str]
    env: Mapping[str, str]
    unset_env: Sequence[str]
    rows: int | None
    cols: int | None


class SessionOptions(LaunchOptions, total=False):
    cwd: str | PathLike[str] | None
    model: str | None
    effort: str | None
    approval: Approval | Literal["auto", "manual", "full"] | None
    harness_options: Sequence[str]
    instructions: str | None
    budget_tokens: int | None
    turn_budget_tokens: int | None
    time_limit: float | None
    keep_turns: int | None


class NewSessionOptions(SessionOptions, total=False):
    harness: str | None
    profile: str | None
    caller: str | None
    title: str | None
    alias: str | None
    worktree: str | None  # a branch, or "" to have one named
