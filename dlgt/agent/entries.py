"""What a conversation is made of. These are stored: a new field needs a default."""

import json
from collections.abc import Iterable
from typing import Any, Literal, NoReturn

from attrs import field, frozen

Json = dict[str, Any]


@frozen
class Said:
    """Text from the caller."""

    text: str
    delivery: Literal["prompt", "steer", "note"] = "prompt"


@frozen
class Call:
    id: str
    name: str
    arguments: str

    def parsed(self) -> Json | None:
        """None unless the model wrote a JSON object."""
        try:
            value = json.loads(self.arguments or "{}", parse_constant=_refuse)
        except ValueError, RecursionError:
            return None
        return value if isinstance(value, dict) else None


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


@frozen
class Reply:
    """`native` is the reply as `provider` sent it, with its reasoning, and only for that one."""

    text: str
    calls: tuple[Call, ...] = ()
    provider: str = ""
    native: list[Json] = field(factory=list)
    # The size of the context up to here, as the provider counted it.
    tokens: int = 0


@frozen
class Outcome:
    call_id: str
    output: str
    is_error: bool = False


@frozen
class Note:
    """The model's own, from the `note` tool. An empty text removes it."""

    name: str
    text: str


@frozen
class Opening:
    """How every request begins from here on. The entries from `start` follow it."""

    system: str
    tools: list[Json]
    start: int = 0
    summary: str = ""
    notes: dict[str, str] = field(factory=dict)
    # The prompt of a turn that `start` is in the middle of.
    prompt: str = ""


Message = Said | Reply | Outcome
Entry = Message | Note | Opening


def as_text(entry: Entry) -> str:
    """For the model to read, in a summary's source or in `history`."""
    match entry:
        case Said(text, delivery):
            return f"user ({delivery}): {text}"
        case Reply(text, calls):
            called = (f"\ncalled {call.name}: {call.arguments}" for call in calls)
            return f"assistant: {text}{''.join(called)}"
        case Outcome(_, output, is_error):
            return f"tool {'error' if is_error else 'result'}: {output}"
        case Note(name, text):
            return f"note {name}: {text}"
        case Opening(summary=summary):
            return f"summary: {summary}" if summary else "(instructions)"


def estimate_tokens(texts: Iterable[str]) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts) // 4


def clip(text: str, limit: int) -> str:
    """At most about `limit` bytes: the start and the end."""
    if len(data := text.encode(errors="replace")) <= limit:
        return text
    head, tail = data[: limit // 2], data[len(data) - limit // 2 :]
    gap = f"\n[... {len(data) - len(head) - len(tail)} bytes left out ...]\n"
    return f"{head.decode(errors='ignore')}{gap}{tail.decode(errors='ignore')}"
