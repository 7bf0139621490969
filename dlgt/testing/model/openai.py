"""OpenAI's Responses API, as far as Codex uses it."""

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

# Codex sends its own context as user messages.
_INJECTED = re.compile(r"\s*(<[a-z_]+[ >]|# AGENTS\.md)")
_QUESTION = {
    "id": "colour",
    "header": "Colour",
    "question": "Which colour?",
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}],
}


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content)


def read(body: Json) -> Request | Answer:
    """The automatic reviewer allows whatever does not mention REVIEW_DENY."""
    if "risk_level" in json.dumps(body.get("text")):
        outcome = "deny" if "REVIEW_DENY" in json.dumps(body["input"]) else "allow"
        return Answer(json.dumps({"outcome": outcome, "rationale": "scripted"}))
    prompts: list[str] = []
    result = report = None
    for item in body["input"]:
        if item.get("type", "").endswith("_call_output"):
            result = _text(item["output"]).rpartition("Output:\n")[2].strip()
        elif item.get("role") == "user":
            if (text := _text(item["content"])).startswith("<subagent_notification>"):
                report = text
            elif not _INJECTED.match(text):
                prompts.append(text)
                result = report = None
    return Request(prompts[-1] if prompts else "", len(prompts), result, report, body)


def error(status: int) -> Json:
    return {"error": {"message": f"scripted failure {status}"}}


def _item(body: Json, answer: Answer) -> Json:
    if answer.tool is None:
        return {
            "type": "message",
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "phase": "final_answer",
            "content": [{"type": "output_text", "text": answer.text, "annotations": []}],
        }
    call = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}"}
    offered = [tool.get("name") for tool in body.get("tools") or ()]
    if "shell" in offered or answer.tool == "CALL":
        name, chosen = call_of(answer, offered)
        namespace, _, name = name.rpartition(".")  # as Codex has for each MCP server
        call |= {"namespace": namespace} if namespace else {}
        return call | {"name": name, "arguments": json.dumps(chosen)}
    if answer.tool == "AGENT":
        named = {"namespace": "multi_agent_v1", "name": "spawn_agent"}
        return call | named | {"arguments": json.dumps({"message": answer.argument})}
    if answer.tool == "ASK":
        asked = json.dumps({"questions": [_QUESTION]})
        return call | {"name": "request_user_input", "arguments": asked}
    arguments: Json = {"cmd": answer.argument, "login": False}
    if answer.tool == "ESCALATE":
        arguments |= {"sandbox_permissions": "require_escalated", "justification": "Allow this?"}
    if answer.tool == "BACKGROUND":
        arguments |= {"yield_time_ms": 250}
    if "exec_command" in offered:
        return call | {"name": "exec_command", "arguments": json.dumps(arguments)}
    # The catalog's models reach their tools through JavaScript.
    script = f"text(await tools.exec_command({json.dumps(arguments)}));"
    return call | {"type": "custom_tool_call", "name": "exec", "input": script}


def whole(body: Json, answer: Answer) -> Json:
    return {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "status": "incomplete" if answer.is_truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.is_truncated else None,
        "output": [_item(body, answer)],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def stream(body: Json, answer: Answer) -> Iterator[Json]:
    response = whole(body, answer)
    (item,) = response["output"]
    started: Json = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": started}
    empty = item if answer.tool else item | {"content": []}
    yield {"type": "response.output_item.added", "output_index": 0, "item": empty}
    for piece in pieces(answer.text):
        at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", "delta": piece, **at}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}
