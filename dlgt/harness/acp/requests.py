"""What an agent asks, and the reply that each decision becomes."""

from collections.abc import Callable
from typing import Literal

from attrs import frozen

from dlgt.harness.acp.messages import objects, summary_of, text_of
from dlgt.harness.interface import Decision
from dlgt.jsonrpc import Json

_DETAILS = {"kind": "kind", "title": "title", "rawInput": "input", "content": "content"}


@frozen
class Question:
    kind: Literal["permission", "question", "plan"]
    summary: str
    detail: Json
    # It is given None when the request is withdrawn.
    reply_for: Callable[[Decision | None], Json]
    tool_id: str = ""
    # Whether the reply tells the model why it was denied.
    carries_reason: bool = True


def permission(params: Json, known: Json, reason_key: str | None) -> Question:
    """`known` is what updates have said of the call. A denial's reason goes in `_meta`."""
    asked = params.get("toolCall")
    given = asked.items() if isinstance(asked, dict) else ()
    tool = known | {key: value for key, value in given if value is not None}
    options = {text_of(o, "kind"): o.get("optionId") for o in objects(params.get("options"))}

    def reply_for(decision: Decision | None) -> Json:
        # An "always" option would decide later requests too, and some agents store it.
        kind = decision and ("allow_once" if decision.allow else "reject_once")
        if kind not in options:
            return {"outcome": {"outcome": "cancelled"}}
        reply: Json = {"outcome": {"outcome": "selected", "optionId": options[kind]}}
        if decision and not decision.allow and reason_key:
            reply["_meta"] = {reason_key: decision.text or "That was denied."}
        return reply

    return Question(
        "plan" if tool.get("kind") == "switch_mode" else "permission",
        summary_of(tool),
        {name: tool[key] for key, name in _DETAILS.items() if tool.get(key)},
        reply_for,
        text_of(tool, "toolCallId"),
        carries_reason=reason_key is not None,
    )
