"""The app-server's errors, requests and token counts, as our types."""

import json
from typing import Any

from dlgt.core.inputs import Finished
from dlgt.harness.codex.requests import as_typed
from dlgt.protocol.replies import (
    Activity,
    Cause,
    Failure,
    Message,
    Status,
    TextSource,
    ToolCall,
    ToolResult,
    Usage,
)

_CAUSES: dict[object, Cause] = {
    401: Cause.AUTHENTICATION_FAILED,
    403: Cause.AUTHENTICATION_FAILED,
    "unauthorized": Cause.AUTHENTICATION_FAILED,
    429: Cause.RATE_LIMITED,
    "rateLimitExceeded": Cause.RATE_LIMITED,
    "usageLimitExceeded": Cause.RATE_LIMITED,
}
_TOOL_INPUTS = {
    "commandExecution": ("command", "cwd"),
    "fileChange": ("changes",),
    "mcpToolCall": ("tool", "server", "arguments"),
    "dynamicToolCall": ("tool", "arguments"),
    "collabAgentToolCall": ("prompt",),
    "webSearch": ("query",),
    "imageView": ("path",),
}


def failure_of(error: dict[str, Any] | None) -> Failure:
    """`codexErrorInfo` is a name, or `{name: {httpStatusCode}}`."""
    error = error or {}
    name, status = error.get("codexErrorInfo"), None
    if isinstance(name, dict):
        name, details = next(iter(name.items()))
        status = details.get("httpStatusCode")
    cause = _CAUSES.get(status) or _CAUSES.get(name, Cause.PROVIDER_ERROR)
    return Failure(cause, error.get("message") or "Codex reported an error", name)


def ending_of(turn: dict[str, Any]) -> Finished:
    texts = [item["text"] for item in turn["items"] if item["type"] == "agentMessage"]
    text, source = (texts[-1], TextSource.HOOK) if texts else ("", TextSource.MISSING)
    if turn["status"] == "completed":
        return Finished(Status.COMPLETED, text, source)
    if turn["status"] == "interrupted":
        return Finished(Status.CANCELED, text, source)
    return Finished(Status.FAILED, text, source, failure_of(turn.get("error")))


def activity_of(item: dict[str, Any], *, is_complete: bool) -> Activity | None:
    kind = item["type"]
    if kind in ("agentMessage", "plan"):
        return Message(item["text"]) if is_complete and item["text"] else None
    if kind not in _TOOL_INPUTS:
        return None
    if is_complete:
        output = item.get("aggregatedOutput") or item.get("error") or item.get("result") or ""
        text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
        is_error = item.get("status") in ("failed", "declined") or bool(item.get("exitCode"))
        return ToolResult(item["id"], text, is_error)
    given = {name: item.get(name) for name in _TOOL_INPUTS[kind]}
    paths = " ".join(change["path"] for change in item.get("changes") or ())
    summary = (
        as_typed(item["command"]) if "command" in item else paths or next(iter(given.values()))
    )
    return ToolCall(item["id"], item.get("tool") or kind, str(summary or kind), given)


def usage_of(counts: dict[str, int]) -> Usage:
    return Usage(counts["inputTokens"], counts["cachedInputTokens"], counts["outputTokens"])


def add(first: Usage, second: Usage, sign: int = 1) -> Usage:
    return Usage(
        first.input_tokens + sign * second.input_tokens,
        first.cached_input_tokens + sign * second.cached_input_tokens,
        first.output_tokens + sign * second.output_tokens,
    )


def started_subagents(item: dict[str, Any]) -> list[str]:
    """The threads that a finished tool call has started. They send no `thread/started`."""
    match item:
        case {"type": "subAgentActivity", "kind": "started", "agentThreadId": str(thread)}:
            return [thread]
        case {"type": "collabAgentToolCall", "tool": "spawnAgent", "status": "completed"}:
            return list(item["receiverThreadIds"])
    return []


def addressed_subagents(item: dict[str, Any]) -> list[str]:
    """The threads that a tool call starts or gives more work, which may be an earlier one's."""
    if item["type"] == "subAgentActivity":
        return [item["agentThreadId"]]
    return list(item.get("receiverThreadIds") or ())
