"""Anthropic's Messages API."""

from collections import defaultdict
from itertools import groupby

from dlgt.agent.entries import Call, Json, Message, Outcome, Reply, Said
from dlgt.agent.wire.exchange import NO_TEXT, Piece, Question, Stop, Wire, provider_fault
from dlgt.protocol.replies import Usage

_DEFAULT_OUTPUT_TOKENS = 32_000
_STOPS = {
    "end_turn": Stop.FINISHED,
    "tool_use": Stop.FINISHED,
    "stop_sequence": Stop.FINISHED,
    "max_tokens": Stop.OUTPUT_LIMIT,
}
_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def _body(question: Question) -> Json:
    model, options = question.model, question.options
    turns = groupby(question.messages, lambda message: isinstance(message, Reply))
    body: Json = {
        "model": model.name,
        "stream": True,
        "max_tokens": options.max_output_tokens or _DEFAULT_OUTPUT_TOKENS,
        "messages": [
            {
                "role": "assistant" if is_reply else "user",
                "content": [block for message in messages for block in _blocks(message)],
            }
            for is_reply, messages in turns
        ],
    }
    marker = {"type": "ephemeral", "ttl": options.cache}
    cached = {"cache_control": marker} if question.is_cached else {}
    if question.system:
        # A mark of its own lets Sessions in one workspace share this much.
        body["system"] = [{"type": "text", "text": question.system, **cached}]
    if question.tools:
        body["tools"] = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in question.tools
        ]
    if model.effort:
        body["output_config"] = {"effort": model.effort}
    if options.thinking == "on" or (options.thinking == "auto" and model.effort):
        body["thinking"] = {"type": "adaptive"}
    return body | cached


def _blocks(message: Message) -> list[Json]:
    match message:
        case Said(text):
            return [{"type": "text", "text": text if text.strip() else NO_TEXT}]
        case Outcome(call_id, output, is_error):
            result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
            return [result | {"is_error": is_error}]
        case Reply(text, calls):
            said = [{"type": "text", "text": text}] if text.strip() else []
            if not (said or calls):
                return [{"type": "text", "text": NO_TEXT}]
            return message.native or [*said, *map(_tool_use, calls)]


def _tool_use(call: Call) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.parsed() or {}}


class _Reader:
    def __init__(self) -> None:
        self.usage = Usage()
        self.stop: Stop | None = None
        self.reason = ""
        self._blocks: dict[int, Json] = {}
        self._parts: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._counts: Json = defaultdict(int)

    def feed(self, event: Json) -> Piece | None:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = block = event["content_block"]
                return Piece(block.get("text", ""))
            case "content_block_delta" if name := _DELTAS.get(event["delta"]["type"]):
                self._parts[event["index"], name].append(part := event["delta"][name])
                if name in ("text", "thinking"):
                    return Piece(part, is_thought=name == "thinking")
            case "message_delta":
                self._count(event.get("usage"))
                if reason := event["delta"].get("stop_reason"):
                    self.reason, self.stop = reason, _STOPS.get(reason, Stop.OTHER)
                if reason == "model_context_window_exceeded":
                    raise provider_fault(None, {"type": reason, "message": "the context is full"})
        return None

    def _count(self, usage: Json | None) -> None:
        counts = self._counts
        counts.update({name: count for name, count in (usage or {}).items() if count is not None})
        cached = counts["cache_read_input_tokens"]
        fresh = counts["input_tokens"] + counts["cache_creation_input_tokens"]
        self.usage = Usage(fresh + cached, cached, counts["output_tokens"])

    def reply(self) -> Reply:
        text, calls, native = "", [], []
        for index, block in self._blocks.items():
            for name in ("text", "thinking", "signature"):
                if parts := self._parts[index, name]:
                    block = block | {name: block.get(name, "") + "".join(parts)}
            if block["type"] == "tool_use":
                arguments = "".join(self._parts[index, "partial_json"])
                calls.append(Call(block["id"], block["name"], arguments))
                block = _tool_use(calls[-1])
            elif block["type"] == "text":
                text += block["text"]
                if not block["text"].strip():
                    continue
            native.append(block)
        is_plain = all(block["type"] in ("text", "tool_use") for block in native)
        return Reply(text, tuple(calls), native=[] if is_plain else native)


MESSAGES = Wire("anthropic", "/v1/messages", "/v1/models?limit=1000", _body, _Reader)
