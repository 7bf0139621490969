"""One model call, in terms that the three formats share."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Protocol

from attrs import frozen

from dlgt.agent.entries import Json, Message, Reply
from dlgt.agent.options import Options
from dlgt.agent.providers import Model
from dlgt.protocol.replies import Cause, Failure, Usage

# Anthropic rejects an empty message.
NO_TEXT = "[no text]"
_TOO_LONG = re.compile(
    r"prompt is too long|context[ _](length|window|size|limit)|request_too_large", re.IGNORECASE
)
_BAD_REASONING = re.compile(r"signature.*thinking|thinking.*block|encrypted[ _]content")
_PASSING_CODES = ("overloaded_error", "api_error", "timeout_error", "server_error")


@frozen(kw_only=True)
class Question:
    model: Model
    options: Options
    messages: Sequence[Message]
    system: str = ""
    tools: Sequence[Json] = ()
    # The conversation's id. A question that is asked only once has none, and is not cached.
    cache_key: str | None = None

    @property
    def is_cached(self) -> bool:
        return bool(self.cache_key) and self.options.cache != "off"


class Stop(Enum):
    FINISHED = auto()
    OUTPUT_LIMIT = auto()
    OTHER = auto()


class Remedy(Enum):
    NONE = auto()
    RETRY = auto()
    COMPACT = auto()
    DROP_REASONING = auto()


class Fault(Exception):
    """What ends a turn as `failed`, unless its remedy works."""

    def __init__(
        self, failure: Failure, remedy: Remedy = Remedy.NONE, retry_after: float | None = None
    ) -> None:
        super().__init__(failure.message)
        self.failure = failure
        self.remedy = remedy
        self.retry_after = retry_after


def passing_fault(message: str) -> Fault:
    return Fault(Failure(Cause.PROVIDER_ERROR, message), Remedy.RETRY)


def provider_fault(status: int | None, body: object, retry_after: float | None = None) -> Fault:
    """`status` is None for an error inside a stream."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields: Json = error if isinstance(error, dict) else {"message": error}
    if isinstance(code := fields.get("code"), int):  # llama.cpp and vLLM put the status there
        status, code = status or code, None
    code = str(code or fields.get("type") or status or "")[:100]
    said = str(fields.get("message") or error or "no message")[:4000]
    cause, remedy = Cause.PROVIDER_ERROR, Remedy.NONE
    if status in (401, 403):
        cause = Cause.AUTHENTICATION_FAILED
    elif status == 429 or code.startswith("rate_limit"):
        cause = Cause.RATE_LIMITED
        remedy = Remedy.NONE if code == "insufficient_quota" else Remedy.RETRY
    elif status == 413 or _TOO_LONG.search(f"{code} {said}"):
        cause, remedy = Cause.PROMPT_REJECTED, Remedy.COMPACT
    elif status == 400 and _BAD_REASONING.search(f"{code} {said}"):
        remedy = Remedy.DROP_REASONING
    elif status in (408, 409) or (status or 0) >= 500 or (not status and code in _PASSING_CODES):
        remedy = Remedy.RETRY
    message = f"HTTP {status}: {said}" if status else said
    return Fault(Failure(cause, message, code or None), remedy, retry_after)


@frozen
class Piece:
    """Streamed text, to be shown as it comes."""

    text: str
    is_thought: bool = False
    # Which of the reply's messages it belongs to. Only the last one is the answer.
    message: int = 0


class Reader(Protocol):
    """Puts one reply together from its events. `reason` is the provider's word for `stop`."""

    usage: Usage
    stop: Stop | None
    reason: str

    def feed(self, event: Json) -> Piece | None: ...

    def reply(self) -> Reply: ...


@frozen
class Wire:
    sdk: str
    path: str
    models_path: str
    body: Callable[[Question], Json]
    reader: Callable[[], Reader]
