"""Chat Completions, as llama.cpp, Ollama and vLLM serve it."""

import secrets
from collections import defaultdict

from dlgt.agent.entries import Call, Json, Message, Outcome, Reply, Said
from dlgt.agent.wire.exchange import NO_TEXT, Piece, Question, Stop, Wire
from dlgt.protocol.replies import Usage

_STOPS = {"stop": Stop.FINISHED, "tool_calls": Stop.FINISHED, "length": Stop.OUTPUT_LIMIT}
_REASONING_FIELDS = ("reasoning_content", "reasoning")


def _body(question: Question) -> Json:
    messages = [{"role": "system", "content": question.system}] if question.system else []
    for message in map(_message, question.messages):
        if messages and message["role"] == messages[-1]["role"] == "user":
            # Many chat templates insist that the roles alternate.
            messages[-1]["content"] += f"\n\n{message['content']}"
        else:
            messages.append(message)
    body: Json = {
        "model": question.model.name,
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": messages,
    }
    if question.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in question.tools]
        body["parallel_tool_calls"] = True
    if question.model.effort:
        body["reasoning_effort"] = question.model.effort
    if question.options.max_output_tokens:
        body["max_tokens"] = question.options.max_output_tokens
    return body


def _message(message: Message) -> Json:
    match message:
        case Said(text):
            return {"role": "user", "content": text}
        case Outcome(call_id, output):
            return {"role": "tool", "tool_call_id": call_id, "content": output}
        case Reply(text, calls):
            reply: Json = {"role": "assistant", "content": text if calls else text or NO_TEXT}
            if calls:
                reply["tool_calls"] = [_tool_call(call) for call in calls]
            return reply | (message.native[0] if message.native else {})


def _tool_call(call: Call) -> Json:
    # A server parses earlier arguments for its template, and fails if it cannot.
    function = {"name": call.name, "arguments": call.arguments if call.parsed() else "{}"}
    return {"id": call.id, "type": "function", "function": function}


class _Reader:
    def __init__(self) -> None:
        self.usage = Usage()
        self.stop: Stop | None = None
        self.reason = ""
        self._text: list[str] = []
        self._reasoning: defaultdict[str, list[str]] = defaultdict(list)
        self._calls: list[tuple[str, list[str]]] = []
        self._open_calls: dict[object, tuple[object, list[str]]] = {}

    def feed(self, event: Json) -> Piece | None:
        if usage := event.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
            self.usage = Usage(usage["prompt_tokens"], cached, usage["completion_tokens"])
        if not event.get("choices"):
            return None
        choice = event["choices"][0]
        if reason := choice.get("finish_reason"):
            self.reason, self.stop = reason, _STOPS.get(reason, Stop.OTHER)
        delta = choice.get("delta") or {}
        for part in delta.get("tool_calls") or ():
            self._add_to_call(part.get("index"), part.get("id"), part.get("function") or {})
        piece = None
        for name in filter(delta.get, _REASONING_FIELDS):
            self._reasoning[name].append(delta[name])
            piece = Piece(delta[name], is_thought=True)
        if text := delta.get("content"):
            self._text.append(text)
            piece = Piece(text)
        return piece

    def _add_to_call(self, index: object, given_id: object, function: Json) -> None:
        """Some servers give every call the same index, and some repeat the name in each part."""
        known = self._open_calls.get(index)
        if not known or (function.get("name") and given_id and given_id != known[0]):
            known = self._open_calls[index] = given_id, []
            self._calls.append((function.get("name") or "", known[1]))
        known[1].append(function.get("arguments") or "")

    def reply(self) -> Reply:
        # Servers leave ids out or repeat them. Mistral's template takes only nine characters.
        calls = (Call(secrets.token_hex(5)[:9], name, "".join(ps)) for name, ps in self._calls)
        reasoning = {name: "".join(parts) for name, parts in self._reasoning.items()}
        return Reply("".join(self._text), tuple(calls), native=[reasoning] if reasoning else [])


CHAT = Wire("openai", "/chat/completions", "/models", _body, _Reader)
