"""Google's generateContent API, as far as Gemini CLI uses it."""

import re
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

_INJECTED = re.compile(r"\s*<session_context>")
_WRAPPING = re.compile(r"(?m)</?untrusted_context>|^Output: |^Process Group PGID: .*")


def _tools(body: Json) -> list[str]:
    groups = body.get("tools") or ()
    return [tool["name"] for group in groups for tool in group.get("functionDeclarations", ())]


def read(body: Json) -> Request | Answer:
    """A request with no tools is the CLI's own, and wants JSON."""
    if not _tools(body):
        return Answer("{}")
    prompts: list[str] = []
    result = None
    for content in body["contents"]:
        for part in content["parts"] if content.get("role") == "user" else ():
            if "functionResponse" in part:
                said = " ".join(map(str, part["functionResponse"]["response"].values()))
                result = _WRAPPING.sub("", said).strip()
            elif (text := part.get("text", "")).strip() and not _INJECTED.match(text):
                prompts.append(text)
                result = None
    return Request(prompts[-1] if prompts else "", len(prompts), result, None, body)


def error(status: int) -> Json:
    return {"error": {"code": status, "message": f"scripted failure {status}"}}


def _candidate(parts: list[Json], **more: str) -> Json:
    return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}]}


def _ending(parts: list[Json], answer: Answer) -> Json:
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    reason = "MAX_TOKENS" if answer.is_truncated else "STOP"
    return _candidate(parts, finishReason=reason) | {"usageMetadata": usage}


def whole(body: Json, answer: Answer) -> Json:
    return _ending([{"text": answer.text}], answer)


def stream(body: Json, answer: Answer) -> Iterator[Json]:
    for piece in pieces(NARRATION if answer.tool else answer.text):
        yield _candidate([{"text": piece}])
    if answer.tool:
        name, arguments = call_of(answer, _tools(body))
        yield _ending([{"functionCall": {"name": name, "args": arguments}}], answer)
    else:
        yield _ending([{"text": ""}], answer)
