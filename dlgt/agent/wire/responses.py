"""OpenAI's Responses API. Nothing is stored there, so reasoning travels in encrypted form."""

from dlgt.agent.entries import Call, Json, Message, Outcome, Reply, Said
from dlgt.agent.wire.exchange import NO_TEXT, Piece, Question, Stop, Wire, provider_fault
from dlgt.protocol.replies import Usage


def _body(question: Question) -> Json:
    body: Json = {
        "model": question.model.name,
        "stream": True,
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "input": [item for message in question.messages for item in _items(message)],
    }
    if question.system:
        body["instructions"] = question.system
    if question.tools:
        # Strict mode, the default here, would make every argument required.
        body["tools"] = [{"type": "function", "strict": False, **tool} for tool in question.tools]
    if question.model.effort:
        body["reasoning"] = {"effort": question.model.effort}
    if question.options.max_output_tokens:
        body["max_output_tokens"] = question.options.max_output_tokens
    if question.is_cached:
        body["prompt_cache_key"] = question.cache_key
    return body


def _items(message: Message) -> list[Json]:
    match message:
        case Said(text):
            return [{"role": "user", "content": text}]
        case Outcome(call_id, output):
            return [{"type": "function_call_output", "call_id": call_id, "output": output}]
        case Reply(text, calls):
            if message.native and (text or calls):
                return message.native
            part = {"type": "output_text", "text": text or NO_TEXT, "annotations": []}
            said: Json = {"type": "message", "role": "assistant", "content": [part]}
            called: list[Json] = [
                {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
                for c in calls
            ]
            return [said, *called] if text or not calls else called


def _text_of(message: Json) -> str:
    return "".join(part.get("text", "") for part in message["content"])


class _Reader:
    def __init__(self) -> None:
        self.usage = Usage()
        self.stop: Stop | None = None
        self.reason = ""
        self._items: list[Json] = []
        # Of the message that is under way.
        self._text: list[str] = []
        self._has_refused = False

    def feed(self, event: Json) -> Piece | None:
        match event["type"]:
            case "response.output_text.delta" | "response.refusal.delta" as kind:
                self._has_refused |= kind == "response.refusal.delta"
                self._text.append(event["delta"])
                return Piece(event["delta"], message=len(self._items))
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                return Piece(event["delta"], is_thought=True)
            case "response.output_item.done":
                self._items.append(item := event["item"])
                streamed, self._text = self._text, []
                if item["type"] == "message" and not streamed:
                    return Piece(_text_of(item), message=len(self._items))
            case "response.completed" | "response.incomplete" | "response.failed" as kind:
                self._finish(kind, event["response"])
            case "error":
                raise provider_fault(None, event)
        return None

    def _finish(self, kind: str, response: Json) -> None:
        if usage := response.get("usage"):
            cached = (usage.get("input_tokens_details") or {}).get("cached_tokens") or 0
            self.usage = Usage(usage["input_tokens"], cached, usage["output_tokens"])
        if kind == "response.failed":
            raise provider_fault(None, response.get("error"))
        self._items = self._items or response.get("output") or []
        if kind == "response.incomplete":
            self.reason = (response.get("incomplete_details") or {}).get("reason") or "incomplete"
            self.stop = Stop.OUTPUT_LIMIT if self.reason == "max_output_tokens" else Stop.OTHER
        elif self._has_refused:
            self.reason, self.stop = "refusal", Stop.OTHER
        else:
            self.reason, self.stop = "completed", Stop.FINISHED

    def reply(self) -> Reply:
        messages = [item for item in self._items if item["type"] == "message"]
        text = "\n\n".join(map(_text_of, messages))
        calls = tuple(
            Call(item["call_id"], item["name"], item["arguments"])
            for item in self._items
            if item["type"] == "function_call"
        )
        # An id refers to a stored item, and bare reasoning is nothing but such a reference.
        native = [
            {key: value for key, value in item.items() if key != "id"}
            for item in self._items
            if item["type"] != "reasoning" or item.get("encrypted_content")
        ]
        return Reply(text or "".join(self._text), calls, native=native)


RESPONSES = Wire("openai", "/responses", "/models", _body, _Reader)
