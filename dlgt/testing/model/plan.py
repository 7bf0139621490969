"""What the model does for one request, whatever the wire format."""

import json
import re
from typing import Any

from attrs import field, frozen

from dlgt.testing.script import parse_directives

Json = dict[str, Any]

INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 120, 20, 7
# What the model says before a tool call, in the formats that narrate.
NARRATION = "Let me see."
_TOOLS = ("CALL", "BASH", "ESCALATE", "BACKGROUND", "ASK", "AGENT")


@frozen
class Request:
    """`prompt` is the latest user message, less what the CLI has put around it."""

    prompt: str
    turns: int
    tool_result: str | None = None
    # The text of a subagent's report, if one has come since the prompt.
    report: str | None = None
    body: Json = field(factory=dict, repr=False)


@frozen
class Answer:
    text: str = ""
    tool: str | None = None
    argument: str = ""
    # It stops as if at the limit on output tokens.
    is_truncated: bool = False


def plan(request: Request) -> Answer:
    script = parse_directives(request.prompt)
    if request.report is not None:
        return Answer(f"Subagent said: {request.report}")
    if request.tool_result is not None:
        return Answer(script.get("SAY") or f"Tool said: {request.tool_result}")
    if tool := next((name for name in _TOOLS if name in script), None):
        return Answer(tool=tool, argument=script[tool])
    if "HISTORY" in script:
        return Answer(f"prompts: {request.turns}")
    if "LINES" in script:
        return Answer("\n".join(f"line {n + 1}" for n in range(int(script["LINES"]))))
    if "BIG" in script:
        return Answer(("0123456789" * (int(script["BIG"]) // 10 + 1))[: int(script["BIG"])])
    if "SLOW" in script and "SAY" not in script:
        return Answer("\n\n".join(f"paragraph {n + 1}" for n in range(100)))
    return Answer(script.get("SAY", "ok"))


def verdict(body: Json) -> Answer | None:
    """The built-in agent's judge has no tools, and allows whatever does not mention REVIEW_DENY."""
    if body.get("tools") or "You are the judge of one request" not in (text := json.dumps(body)):
        return None
    return Answer(json.dumps({"verdict": "deny" if "REVIEW_DENY" in text else "allow"}))


def pieces(text: str) -> list[str]:
    """The text as a stream would deliver it."""
    return re.findall(r"\s*\S{1,4096}|\s+", text)
