"""Anthropic's Messages API, as far as Claude Code uses it."""

import json
import re
import uuid
from collections.abc import Iterator

from dlgt.testing.model.plan import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Answer,
    Json,
    Request,
    pieces,
)
from dlgt.testing.model.tools import call_of

_REMINDER = re.compile(r"<system-reminder>.*?</system-reminder>\n*", re.DOTALL)
_REPORT = re.compile(
    r"(?s)<(?:task-notification|agent-message).*?(?:(?:<result>|follows:)\s*(.*?)\s*</|\Z)"
)
_FEEDBACK = re.compile(r"Stop hook feedback:\n(.*)")
_HANDBACK = "SubagentHandback"
_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
# Auto mode's classifier asks for one of two formats. These allow the call.
_VERDICTS = {"<severity>": "<severity>0</severity>", "<block>": "<block>no</block>"}
_QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "multiSelect": False,
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}],
}


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def read(body: Json) -> Request | Answer:
    """A request with no tools is the CLI's own, and has a fixed answer."""
    if not body.get("tools"):
        system = json.dumps(body.get("system", ""))
        return Answer(next((allow for tag, allow in _VERDICTS.items() if tag in system), "ok"))
    prompts: list[str] = []
    result = report = None
    contents = (message["content"] for message in body["messages"] if message["role"] == "user")
    for block in (block for content in contents for block in _blocks(content)):
        if block["type"] == "tool_result":
            said = (part.get("text", "") for part in _blocks(block.get("content", "")))
            result = _REMINDER.sub("", " ".join(said)).strip()
        elif block["type"] == "text":
            feedback = _FEEDBACK.search(block["text"])
            text = feedback[1] if feedback else _REMINDER.sub("", block["text"])
            if (found := _REPORT.search(block["text"])) and not text.startswith("Task:"):
                report = found[1] or ""
            elif text.strip() and not text.startswith("[Request interrupted"):
                prompts.append(text)
                result = report = None
    return Request(prompts[-1] if prompts else "", len(prompts), result, report, body)


def error(status: int) -> Json:
    kind = _ERRORS.get(status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": f"scripted failure {status}"}}


def _block(answer: Answer, offered: list[str]) -> Json:
    if answer.tool is None:
        return {"type": "text", "text": answer.text}
    calls: dict[str, tuple[str, Json]] = {
        _HANDBACK: (_HANDBACK, {"message": answer.text}),
        "BACKGROUND": ("Bash", {"command": answer.argument, "run_in_background": True}),
        "ASK": ("AskUserQuestion", {"questions": [_QUESTION]}),
        "AGENT": ("Agent", {"description": "scripted", "prompt": answer.argument}),
    }
    name, arguments = calls.get(answer.tool, ("Bash", {"command": answer.argument}))
    if "shell" in offered or answer.tool == "CALL":
        name, arguments = call_of(answer, offered)
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}


def whole(body: Json, answer: Answer) -> Json:
    offered = [tool["name"] for tool in body.get("tools") or ()]
    if not answer.tool and _HANDBACK in offered:
        answer = Answer(answer.text, _HANDBACK)  # a subagent's plain text would reach nobody
    reason = "max_tokens" if answer.is_truncated else "tool_use" if answer.tool else "end_turn"
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [_block(answer, offered)],
        "stop_reason": reason,
        "stop_sequence": None,
        "usage": {
            "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
            "cache_read_input_tokens": CACHED_TOKENS,
            "cache_creation_input_tokens": 0,
            "output_tokens": OUTPUT_TOKENS,
        },
    }


def stream(body: Json, answer: Answer) -> Iterator[Json]:
    message = whole(body, answer)
    (block,) = message["content"]
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    if is_call := block["type"] == "tool_use":
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    else:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(answer.text)]
    empty = block | {"input": {}} if is_call else block | {"text": ""}
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    }
    yield {"type": "message_stop"}
