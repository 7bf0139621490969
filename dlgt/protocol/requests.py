"""The parameters of each RPC method."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NewType

from attrs import NOTHING, Attribute, field, frozen

from dlgt.protocol import limits
from dlgt.protocol.errors import invalid
from dlgt.protocol.replies import Approval, State
from dlgt.protocol.text import check_name, check_prompt

Position = NewType("Position", int)
RANGE = "range"


def _rule(check: Callable[[Any], None], **options: Any) -> Any:
    """A field whose value, if it has one, must pass `check`."""

    def validate(_: object, attribute: Attribute[Any], value: object) -> None:
        try:
            if value is not None:
                check(value)
        except ValueError as error:
            raise invalid(f"{attribute.name} {error}") from None

    return field(validator=validate, **options)


def _between(low: int, high: int, default: object) -> Any:
    def check(number: int) -> None:
        if not low <= number <= high:
            raise ValueError(f"must be from {low} to {high}, not {number}")

    return _rule(check, default=default, metadata={RANGE: (low, high)})


def _check_alias(alias: str) -> None:
    if not re.fullmatch(r"@\w[\w.-]{0,63}", alias):
        raise ValueError("must be @ and then up to 64 letters, digits, '.', '_' or '-'")
    if alias in ("@self", "@parent"):
        raise ValueError(f"{alias} is reserved")


def _check_environment(environment: dict[str, str]) -> None:
    for name, value in environment.items():
        if not name or "=" in name or "\0" in name:
            raise ValueError("has a name that is empty or holds '=' or NUL")
        if "\0" in value:
            raise ValueError(f"has a NUL in the value of {name}")


def _check_branch(branch: str) -> None:
    if branch:
        check_name(branch, max_bytes=200)
    if branch.startswith(("-", "@")):
        raise ValueError("is not a branch name")


def _check_several(names: tuple[str, ...]) -> None:
    if len(names) > 10_000:
        raise ValueError("has more than 10,000 entries")
    for name in names:
        check_name(name)


def _check_options(options: tuple[str, ...]) -> None:
    for option in options:
        if not re.fullmatch(r"[A-Za-z][\w-]*=[^\0]*", option):
            raise ValueError(f"must each be KEY=VALUE, with no dashes before the key: {option!r}")


_check_request_id = partial(check_name, max_bytes=limits.MAX_REQUEST_ID_BYTES)
_LATEST = 2**62


@frozen(kw_only=True)
class Nothing:
    pass


@frozen(kw_only=True)
class Launching:
    """What each start of a process is given anew."""

    startup_timeout_ms: int = _between(1, limits.MAX_WAIT_MS, 60_000)
    environment: dict[str, str] = _rule(_check_environment, factory=dict, repr=False)
    rows: int = _between(2, limits.MAX_ROWS, 24)
    cols: int = _between(2, limits.MAX_COLS, 120)
    max_awake: int | None = _between(1, _LATEST, None)


@frozen(kw_only=True)
class Prompting(Launching):
    """A prompt, and the choices for a Session that may have to be launched for it."""

    prompt: str = _rule(check_prompt, repr=False)
    request_id: str = _rule(_check_request_id)
    correlation_id: str | None = _rule(check_name, default=None)
    cwd: str | None = None
    # Where a Session starts if neither `cwd` nor an earlier record says.
    caller_cwd: str | None = None
    model: str | None = _rule(check_name, default=None)
    effort: str | None = _rule(check_name, default=None)
    harness_options: tuple[str, ...] = _rule(_check_options, default=())
    approval: Approval | None = None
    auto_approve: bool | None = None
    instructions: str | None = _rule(check_prompt, default=None, repr=False)
    budget_tokens: int | None = _between(1, _LATEST, None)
    turn_budget_tokens: int | None = _between(1, _LATEST, None)
    time_limit_ms: int | None = _between(1, _LATEST, None)
    keep_turns: int | None = _between(1, _LATEST, None)
    # The client fills these in from the config file.
    harness_config: dict[str, Any] = field(factory=dict)
    sleep_after_ms: int | None = _between(0, _LATEST, None)
    replay_window_ms: int | None = _between(0, _LATEST, None)
    max_depth: int | None = _between(1, 100, None)


@frozen(kw_only=True)
class Founding(Prompting):
    """With the choices that only a new Session has."""

    alias: str | None = _rule(_check_alias, default=None)
    profile: str | None = _rule(check_name, default=None)
    # A branch, or "" to have one named.
    worktree: str | None = _rule(_check_branch, default=None)


@frozen(kw_only=True)
class Create(Founding):
    title: str = _rule(check_name)
    harness: str


Delivery = Literal["reject", "queue", "steer", "replace", "note"]


@frozen(kw_only=True)
class Send(Prompting):
    session: str
    resume: bool = False
    delivery: Delivery = "reject"
    execution: int | None = _between(1, _LATEST, None)


@frozen(kw_only=True)
class Run(Founding):
    request_id: str = _rule(_check_request_id, default=None)
    session: str | None = None
    harness: str | None = None
    title: str | None = _rule(check_name, default=None)
    detach: bool = False
    keep: bool = False
    timeout_ms: int | None = _between(0, _LATEST, None)


@frozen(kw_only=True)
class Restart(Launching):
    session: str


@frozen(kw_only=True)
class Fork(Launching):
    session: str
    request_id: str = _rule(_check_request_id)
    cwd: str | None = None
    title: str | None = _rule(check_name, default=None)
    alias: str | None = _rule(_check_alias, default=None)
    at: int | None = _between(1, _LATEST, None)


@frozen(kw_only=True)
class Wait:
    sessions: tuple[str, ...] = _rule(_check_several, default=())
    request_ids: tuple[str, ...] = _rule(_check_several, default=())
    any: bool = False
    timeout_ms: int | None = _between(0, _LATEST, None)


@frozen(kw_only=True)
class Follow:
    session: str | None = None
    all: bool = False
    after: int | None = _between(0, _LATEST, None)
    execution: int | None = _between(1, _LATEST, None)


@frozen(kw_only=True)
class Fetch:
    session: str | None = None
    all: bool = False
    cursor: Position | None = None
    wait_ms: int = _between(0, limits.MAX_WAIT_MS, 0)
    until: Literal["any", "result"] = "any"
    screen: bool | int | None = _between(0, 512, None)
    max_bytes: int = _between(1, 256 * 1024, 32 * 1024)


@frozen(kw_only=True)
class Read:
    session: str


@frozen(kw_only=True)
class Cancel(Read):
    timeout_ms: int = _between(0, limits.MAX_WAIT_MS, 30_000)
    queued: bool = False


@frozen(kw_only=True)
class ListTurns(Read):
    after: int = _between(0, _LATEST, 0)
    limit: int = _between(1, 1000, 50)
    newest: bool = False


@frozen(kw_only=True)
class ListApprovals:
    session: str | None = None
    full: bool = False


@frozen(kw_only=True)
class Answer(Read):
    request: int = _between(0, _LATEST, NOTHING)
    decision: Literal["allow", "deny"] | None = None
    reason: str | None = _rule(check_prompt, default=None)
    text: str | None = _rule(check_prompt, default=None)


@frozen(kw_only=True)
class Overview:
    session: str | None = None


@frozen(kw_only=True)
class Prune:
    session: str | None = None
    keep_turns: int | None = _between(0, _LATEST, None)
    older_than_ms: int | None = _between(0, _LATEST, None)
    dry_run: bool = False


@frozen(kw_only=True)
class ReadStats:
    by: Literal["profile", "harness", "model"] = "harness"
    since_ms: int | None = _between(0, _LATEST, None)


@frozen(kw_only=True)
class StopServer:
    grace_ms: int = _between(0, limits.MAX_WAIT_MS, 0)


@frozen(kw_only=True)
class Stop(Read):
    force: bool = False


@frozen(kw_only=True)
class List:
    all: bool = False
    name: str | None = _rule(check_name, default=None)
    state: State | None = None
    limit: int | None = _between(1, _LATEST, None)


@frozen(kw_only=True)
class ReadEvents:
    session: str | None = None
    after: int = _between(0, _LATEST, 0)


@frozen(kw_only=True)
class ReadScrollback(Read):
    lines: int = _between(1, _LATEST, 100)
    before: str | None = None


@frozen(kw_only=True)
class ReadRaw(Read):
    after: int = _between(0, _LATEST, 0)
    limit_bytes: int = _between(1, 8 * 1024 * 1024, 1024 * 1024)


@frozen(kw_only=True)
class TerminalSize:
    rows: int = _between(2, limits.MAX_ROWS, 24)
    cols: int = _between(2, limits.MAX_COLS, 120)


@frozen(kw_only=True)
class Attach(TerminalSize):
    session: str
    steal: bool = False


@frozen(kw_only=True)
class ListHarnesses:
    harness: str | None = None
    harness_config: dict[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class ListModels(ListHarnesses):
    include_hidden: bool = False
    environment: dict[str, str] = _rule(_check_environment, factory=dict, repr=False)
