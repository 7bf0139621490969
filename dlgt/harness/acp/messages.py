"""ACP's errors, tool calls and token counts, as our types."""

import json
import re
from typing import Any

from dlgt.jsonrpc import Json, RpcError
from dlgt.protocol.replies import Cause, Failure, ToolCall, ToolResult, Usage

AUTHENTICATION_REQUIRED = -32000
_CAUSES = {
    AUTHENTICATION_REQUIRED: Cause.AUTHENTICATION_FAILED,
    401: Cause.AUTHENTICATION_FAILED,
    403: Cause.AUTHENTICATION_FAILED,
    429: Cause.RATE_LIMITED,
}
# Most agents report a provider's refusal as an internal error, with its words.
_WORDS = {
    Cause.AUTHENTICATION_FAILED: re.compile(r"(?i)\b40[13]\b|unauthori[sz]ed|invalid.{0,9}api.key"),
    Cause.RATE_LIMITED: re.compile(r"(?i)\b429\b|rate.limit|too many requests"),
}
_SUBJECTS = ("command", "file_path", "filePath", "filepath", "path", "url")


def dig(value: object, *keys: str) -> Any:
    """What is under those keys, or None where the agent has sent anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(value: object, *keys: str) -> str:
    return found if isinstance(found := dig(value, *keys), str) else ""


def count_of(value: object, key: str) -> int:
    return found if isinstance(found := dig(value, key), int) and 0 < found < 2**40 else 0


def is_plain_id(text: str) -> bool:
    """It becomes part of a Session's id, and agents make file names of it."""
    return bool(re.fullmatch(r"\w[\w.:-]{0,199}", text, re.ASCII))


def describe(error: RpcError) -> str:
    data = error.data
    details = (
        data if isinstance(data, str) else text_of(data, "message") or text_of(data, "details")
    )
    return f"{error.message}: {details}" if details else error.message


def failure_of(error: RpcError) -> Failure:
    message = describe(error)
    guessed = next((cause for cause, words in _WORDS.items() if words.search(message)), None)
    cause = _CAUSES.get(error.code) or guessed or Cause.PROVIDER_ERROR
    return Failure(cause, message, str(error.code))


def usage_of(counts: object) -> Usage | None:
    if not isinstance(counts, dict):
        return None
    names = ("inputTokens", "cachedReadTokens", "outputTokens")
    given, cached, produced = (count_of(counts, name) for name in names)
    return Usage(given, cached, produced)


def add(first: Usage | None, second: Usage) -> Usage:
    if first is None:
        return second
    costs = [usage.cost_usd for usage in (first, second) if usage.cost_usd is not None]
    return Usage(
        first.input_tokens + second.input_tokens,
        first.cached_input_tokens + second.cached_input_tokens,
        first.output_tokens + second.output_tokens,
        sum(costs) if costs else None,
    )


def summary_of(tool: Json) -> str:
    """The command or the path, where it has one. A title may be the model's own description."""
    subjects = (text_of(tool, "rawInput", key) for key in _SUBJECTS)
    edited = (text_of(part, "path") for part in objects(tool.get("content")))
    return next(filter(None, (*subjects, *edited)), None) or text_of(tool, "title") or "a tool call"


def call_of(tool_id: str, tool: Json) -> ToolCall:
    arguments = tool.get("rawInput")
    name = text_of(tool, "name") or text_of(tool, "kind") or "tool"
    return ToolCall(
        tool_id, name, summary_of(tool), arguments if isinstance(arguments, dict) else {}
    )


def result_of(tool_id: str, update: Json) -> ToolResult:
    parts = objects(update.get("content"))
    output = "\n".join(text_of(part, "content", "text") or text_of(part, "path") for part in parts)
    if not parts and (raw := update.get("rawOutput")) is not None:
        output = raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)
    return ToolResult(tool_id, output, update.get("status") == "failed")
