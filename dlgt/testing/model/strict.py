"""Requests that the real APIs refuse with HTTP 400, so that the scripted model does too.

The rules are from Anthropic's pages on tool use and preserved thinking, the two SDKs' reference
text, and errors that the real servers are reported to give.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_CALL_ID = re.compile(r"[a-zA-Z0-9_-]+")
_MAX_CACHE_MARKS = 4


def violation(path: str, body: Json) -> str | None:
    checks = {"/v1/messages": _messages, "/v1/responses": _responses, "/v1/chat/completions": _chat}
    return next(checks[path](body), None) if path in checks else None


def sign(body: Json, thinking: str) -> str:
    """The signature of a thinking block in the reply to that request.

    As on the real API, it covers the system prompt, the tools and every earlier message.
    """
    messages = [(m["role"], _unmarked(_blocks(m["content"]))) for m in body["messages"]]
    system, tools = _blocks(body.get("system", [])), body.get("tools", [])
    covered = [_unmarked(system), _unmarked(tools), messages, thinking]
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _unmarked(blocks: list[Json]) -> list[Json]:
    return [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]


def _messages(body: Json) -> Iterator[str]:
    if not isinstance(body.get("max_tokens"), int):
        yield "max_tokens: Field required"
    messages, asked, seen = body["messages"], set[str](), set[str]()
    marked = [body, *body.get("tools", []), *_blocks(body.get("system", []))]
    for at, message in enumerate(messages):
        if not (blocks := _blocks(message["content"])) and message["role"] != "system":
            yield f"messages.{at}: all messages must have non-empty content"
        marked += blocks
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if asked - set(answered):
            yield f"messages.{at}: `tool_use` ids were found without `tool_result` blocks"
        if len(answered) > len(asked):
            yield f"messages.{at}: unexpected `tool_use_id` found in `tool_result` blocks"
        if any(block["type"] != "tool_result" for block in blocks[: len(answered)]):
            yield f"messages.{at}: `tool_result` blocks must come first"
        asked = {block["id"] for block in blocks if block["type"] == "tool_use"}
        if asked & seen:
            yield f"messages.{at}: `tool_use` ids must be unique"
        seen |= asked
        for block in blocks:
            if problem := _block(block, body | {"messages": messages[:at]}):
                yield f"messages.{at}: {problem}"
    if asked:
        yield "`tool_use` ids were found without `tool_result` blocks"
    elif not messages or messages[-1]["role"] == "assistant":
        yield "the conversation must end with a user message"
    if sum("cache_control" in part for part in marked) > _MAX_CACHE_MARKS:
        yield f"A maximum of {_MAX_CACHE_MARKS} blocks with cache_control may be provided"


def _block(block: Json, before: Json) -> str | None:
    match block["type"]:
        case "text" if not block["text"].strip():
            return "text content blocks must contain non-whitespace text"
        case "thinking" if block.get("signature") != sign(before, block.get("thinking", "")):
            return "Invalid `signature` in `thinking` block"
        case "redacted_thinking" if not block.get("data"):
            return "Invalid `data` in `redacted_thinking` block"
        case "tool_use" if not isinstance(block.get("input"), dict):
            return "tool_use.input: Input should be a valid dictionary"
        case "tool_use" if not _CALL_ID.fullmatch(block["id"]):
            return f"tool_use.id: String should match pattern {_CALL_ID.pattern}"
        case "tool_result" if block.get("is_error") and not block.get("content"):
            return "tool_result: content cannot be empty if `is_error` is true"
    return None


def _responses(body: Json) -> Iterator[str]:
    items, unanswered = body["input"], set[str]()
    for item, following in zip(items, [*items[1:], None], strict=False):
        kind = item.get("type", "message")
        if kind in ("function_call", "custom_tool_call"):
            unanswered.add(item["call_id"])
        elif kind in ("function_call_output", "custom_tool_call_output"):
            if item["call_id"] not in unanswered:
                yield f"No tool call found for function call output with call_id {item['call_id']}."
            unanswered.discard(item["call_id"])
        elif kind == "reasoning":
            if body.get("store") is False and not item.get("encrypted_content"):
                yield "Items are not persisted when `store` is set to false."
            if not following or following.get("role") == "user":
                yield "Item of type 'reasoning' was provided without its required following item."
    for call_id in unanswered:
        yield f"No tool output found for function call {call_id}."


def _chat(body: Json) -> Iterator[str]:
    unanswered = set[str]()
    messages: list[Json] = [*body["messages"], {"role": "end"}]
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                yield "A message with role 'tool' must respond to a message with 'tool_calls'."
            unanswered.discard(message["tool_call_id"])
            continue
        if unanswered:
            yield "An assistant message with 'tool_calls' must be followed by tool messages."
        unanswered = {call["id"] for call in message.get("tool_calls") or ()}
        for call in message.get("tool_calls") or ():
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                yield "Failed to parse tool call arguments as JSON"
