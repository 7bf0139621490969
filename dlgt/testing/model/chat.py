"""OpenAI's Chat Completions API, as far as Grok and opencode use it."""

import json
import re
import uuid
from collections.abc import Iterator

from dlgt.testing.model.plan import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    NARRATION,
    OUTPUT_TOKENS,
    Answer,
    Json,
    Request,
    pieces,
)
from dlgt.testing.model.tools import call_of

# Grok wraps a prompt, and sends its own context as user messages.
_QUERY = re.compile(r"(?s)<user_query>\n(.*)\n</user_query>")
_INJECTED = re.compile(r"\s*<(system-reminder|user_info)>")
_REPORT = re.compile(
    r"(?s)<system-reminder>.*?(?:=== Output ===\n(.*?)\n\n<subagent|Background task .*?(completed))"
)
_USAGE = {
    "prompt_tokens": INPUT_TOKENS,
    "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
    "completion_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    "cost_in_usd_ticks": 10**8,  # xAI's addition: one cent
}


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def _prompt_in(text: str) -> str | None:
    if query := _QUERY.search(text):
        return query[1]
    return None if _INJECTED.match(text) else text


def read(body: Json) -> Request | Answer:
    """A request with no tools is the CLI's own. Grok's classifier stops only REVIEW_DENY."""
    if "shouldBlock" in json.dumps(body.get("response_format")):
        action = _text(body["messages"][-1]["content"]).rpartition("## Proposed action")[2]
        verdict = {"thinking": "", "shouldBlock": "REVIEW_DENY" in action, "reason": "scripted"}
        return Answer(json.dumps(verdict))
    if not body.get("tools"):
        return Answer("ok")
    prompts: list[str] = []
    result = report = None
    for message in body["messages"]:
        text = _text(message.get("content"))
        if message["role"] == "tool":
            result = text.removeprefix("exit: 0\n").strip()
        elif message["role"] == "user" and (found := _REPORT.match(text)):
            report = found[1] or found[2]
        elif message["role"] == "user" and (prompt := _prompt_in(text)):
            prompts.append(prompt)
            result = report = None
    return Request(prompts[-1] if prompts else "", len(prompts), result, report, body)


def error(status: int) -> Json:
    return {"error": {"message": f"scripted failure {status}"}}


def whole(body: Json, answer: Answer) -> Json:
    message: Json = {"role": "assistant", "content": answer.text}
    if answer.tool:
        name, arguments = call_of(answer, [tool["function"]["name"] for tool in body["tools"]])
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
        message |= {"content": NARRATION, "tool_calls": [call]}
    reason = "length" if answer.is_truncated else "tool_calls" if answer.tool else "stop"
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": _USAGE,
    }


def stream(body: Json, answer: Answer) -> Iterator[Json | str]:
    completion = whole(body, answer)
    (choice,) = completion["choices"]
    head = completion | {"object": "chat.completion.chunk", "usage": None}

    def chunk(delta: Json, reason: str | None = None) -> Json:
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    yield chunk({"role": "assistant"})
    for piece in pieces(choice["message"]["content"]):
        yield chunk({"content": piece})
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        yield chunk({"tool_calls": [call | {"index": index}]})
    yield chunk({}, choice["finish_reason"])
    yield head | {"choices": [], "usage": _USAGE}
    yield "[DONE]"
