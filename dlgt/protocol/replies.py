"""What the daemon answers."""

from enum import StrEnum
from typing import Any, Literal

from attrs import field, frozen

SCHEMA_VERSION = 1
OMIT_IF_NONE = "omit_if_none"


def _optional() -> Any:
    """A field that is left out where it does not apply. Other fields are null."""
    return field(default=None, metadata={OMIT_IF_NONE: True})


class State(StrEnum):
    STARTING = "starting"
    IDLE = "idle"
    BUSY = "busy"
    BLOCKED = "blocked"
    CANCELING = "canceling"
    RESTARTING = "restarting"
    STOPPING = "stopping"
    STOPPED = "stopped"
    FAILED = "failed"

    @property
    def is_terminal(self) -> bool:
        return self in (State.STOPPED, State.FAILED)


class Approval(StrEnum):
    AUTO = "auto"
    MANUAL = "manual"
    FULL = "full"


class Status(StrEnum):
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELED = "canceled"
    INTERRUPTED = "interrupted"


class Origin(StrEnum):
    DLGT = "dlgt"
    USER = "user"
    PROVIDER = "provider"


class TextSource(StrEnum):
    HOOK = "hook"
    TRANSCRIPT = "transcript"
    MISSING = "missing"


class Cause(StrEnum):
    """Why an execution or a Session failed, in the same words for every Harness."""

    RATE_LIMITED = "RATE_LIMITED"
    AUTHENTICATION_FAILED = "AUTHENTICATION_FAILED"
    PROVIDER_ERROR = "PROVIDER_ERROR"
    PROMPT_REJECTED = "PROMPT_REJECTED"
    HARNESS_EXITED = "HARNESS_EXITED"
    LAUNCH_FAILED = "LAUNCH_FAILED"
    BUDGET_EXCEEDED = "BUDGET_EXCEEDED"
    OUTPUT_LIMIT = "OUTPUT_LIMIT"
    CANCELED = "CANCELED"
    INTERRUPTED = "INTERRUPTED"
    INTERNAL = "INTERNAL"


class Ability(StrEnum):
    """What a Harness may or may not be able to do."""

    RESUME = "resume"
    MOVE = "move"  # to resume in another directory
    STEER = "steer"
    NOTE = "note"
    FORK = "fork"
    FORK_AT = "fork_at"
    ANSWER = "answer"
    INSTRUCTIONS = "instructions"
    TURN_MODEL = "turn_model"
    EFFORT = "effort"
    USAGE = "usage"
    CONFINED = "confined"


def _shorten(text: str) -> str:
    """Keeps a provider's words small enough for any page of `fetch`."""
    return text if len(text) <= 2000 else f"{text[:1000]} … {text[-990:]}"


@frozen
class Failure:
    code: Cause
    message: str = field(converter=_shorten)
    provider_code: str | None = _optional()


RequestKind = Literal["permission", "question", "plan", "dialog"]


@frozen
class Blocker:
    """What a blocked Session is waiting for."""

    kind: RequestKind
    summary: str = field(converter=_shorten)
    request: int | None = _optional()


@frozen
class Usage:
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@frozen
class Worktree:
    path: str
    branch: str
    # In the reply of `rm`: why it is still there.
    kept: str | None = _optional()


@frozen(kw_only=True)
class Session:
    id: str
    alias: str
    title: str
    harness: str
    cwd: str
    model: str | None
    effort: str | None
    approval: Approval
    auto_approve: bool
    state: State
    created_at_ms: int
    updated_at_ms: int
    busy_for_ms: int | None = _optional()
    pty_quiet_for_ms: int | None = _optional()
    blocked_on: Blocker | None = _optional()
    error: Failure | None = _optional()
    asleep: bool | None = _optional()
    queued: int | None = _optional()
    parent: str | None = _optional()
    profile: str | None = _optional()
    worktree: Worktree | None = _optional()


@frozen(kw_only=True)
class Result:
    execution_seq: int
    status: Status
    origin: Origin
    final_text: str
    final_text_source: TextSource
    # Only `fetch` has these two, since only it cuts a text into pieces.
    final_text_offset: int | None = _optional()
    final_text_complete: bool | None = _optional()
    error: Failure | None
    started_at_ms: int
    completed_at_ms: int
    usage: Usage | None


@frozen(kw_only=True)
class Event:
    schema_version: int = SCHEMA_VERSION
    seq: int
    type: str
    session_id: str
    execution_seq: int | None = _optional()
    result_status: Status | None = _optional()
    reason: str | None = _optional()
    attempt: int | None = _optional()


@frozen(kw_only=True)
class Receipt:
    session: Session
    execution_seq: int | None  # null for a note, and while the prompt waits
    submission: Literal["confirmed", "pending", "queued"]
    cursor: str
    steered: bool | None = _optional()
    correlation_id: str | None = _optional()
    replayed: bool | None = _optional()
    hint: str | None = _optional()
    action: str | None = _optional()


@frozen
class Ran:
    session: Session
    result: Result
    replayed: bool | None = _optional()


@frozen
class Shown:
    session: Session
    result: Result | None
    execution_seq: int


@frozen
class Listed:
    sessions: list[Session]


@frozen
class Canceled:
    canceled: bool
    result: Result | None
    session: Session
    reason: Literal["NO_ACTIVE_WORK"] | None = _optional()


@frozen
class Stopped:
    session_id: str | None  # a Session that is stopped as it starts may not have one yet
    force: bool
    stopping: bool


@frozen
class Changed:
    session: Session
    replayed: bool | None = _optional()


@frozen(kw_only=True)
class Turn(Result):
    prompt: str | None
    request_id: str | None


@frozen
class Turns:
    turns: list[Turn]
    has_more: bool


@frozen(kw_only=True)
class Awaited(Result):
    session_id: str
    request_id: str | None


@frozen
class Waited:
    results: list[Awaited]
    pending: list[str]


@frozen
class Message:
    text: str


@frozen
class ToolCall:
    id: str
    name: str
    summary: str
    input: dict[str, Any]


@frozen
class ToolResult:
    id: str
    output: str
    is_error: bool


Activity = Message | ToolCall | ToolResult


@frozen(kw_only=True)
class Pending:
    """A request that waits. `detail` is the provider's own description of it."""

    session_id: str
    request: int
    kind: RequestKind
    summary: str
    detail: dict[str, Any]
    answerable: bool
    prompt: str | None = _optional()  # with `full`: what the execution was asked to do


@frozen
class Approvals:
    approvals: list[Pending]


@frozen
class Answered:
    session_id: str
    request: int
    kind: RequestKind
    summary: str
    decision: Literal["allow", "deny"]
    text: str | None


@frozen
class Removal:
    session_id: str
    turns: int
    removed: bool  # the Session itself, and not only some of its turns
    worktree: Worktree | None = _optional()


@frozen
class Removed:
    sessions: list[Removal]
    dry_run: bool


@frozen(kw_only=True)
class Stat:
    name: str | None
    runs: int
    completed: int
    success_rate: float
    mean_duration_ms: int
    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    cost_usd: float | None
    runs_with_cost: int


@frozen
class Stats:
    stats: list[Stat]


@frozen
class Server:
    pid: int
    version: str
    socket: str


@frozen
class Gap:
    component: Literal["screen", "events", "results"]
    reason: str = "retention_overrun"


@frozen
class Fragment:
    row_id: int
    offset: int
    text: str
    complete: bool


@frozen(kw_only=True)
class Screen:
    epoch: int
    reset: bool
    reset_reason: str | None
    fragment_before: Fragment | None = _optional()
    stable: list[str]
    fragment_after: Fragment | None = _optional()
    live: list[str]
    live_truncated: bool


@frozen(kw_only=True)
class Bucket:
    session: Session
    events: list[Event]
    results: list[Result]
    screen: Screen | None = _optional()
    gaps: list[Gap]


@frozen
class Runtime:
    version: str
    instance_id: str


Reason = Literal["snapshot", "change", "result", "blocked", "page_full", "gap", "timeout"]


@frozen(kw_only=True)
class Fetched:
    schema_version: int = SCHEMA_VERSION
    runtime: Runtime
    reason: Reason
    has_more: bool
    gaps: list[Gap]
    cursor: str
    sessions: list[Bucket]


@frozen
class Subscribed:
    subscribed: bool
    after: int


@frozen
class Size:
    rows: int
    cols: int


@frozen
class Scrollback:
    session_id: str
    screen: Size
    lines: list[str]
    truncated: bool
    before: str | None


@frozen
class RawOutput:
    session_id: str
    data_base64: str
    byte_len: int
    next_after: int
    has_more: bool


@frozen
class Capabilities:
    id: str
    approvals: dict[str, str]
    harness_options: bool
    model_discovery: Literal["complete", "snapshot"]
    reports_cost: bool
    reports_retries: bool
    abilities: list[Ability]
    # Its Sessions have no process of their own, so `max_awake` and launch pacing pass them by.
    is_light: bool = False


@frozen
class Harnesses:
    harnesses: list[Capabilities]


@frozen(kw_only=True)
class Models:
    harness: str
    source: str
    discovery: Literal["complete", "snapshot", "partial", "unavailable"]
    # Each Harness describes its models in its own terms; all have an `id`.
    models: list[dict[str, Any]]
    error: dict[str, Any] | None = _optional()


@frozen
class AllModels:
    harnesses: list[Models]
