"""A provider on loopback that gives the replies queued for it, in whichever format it is asked."""

import json
import secrets
from functools import partial

import h11
import trio
from attrs import field, frozen

from dlgt.changes import Changes
from dlgt.testing.model.strict import sign, violation


@frozen
class Says:
    """`calls` are (name, arguments). `stop` may be "length", "refusal", or None for no reason."""

    text: str = ""
    calls: tuple = ()
    thinking: str | None = None
    stop: str | None = "done"
    input_tokens: int = 100
    after: trio.Event | None = None
    stalls: bool = False


@frozen
class Refuses:
    status: int
    message: str = "no"
    code: str = "an_error"
    headers: dict = field(factory=lambda: {"retry-after": "0"})


@frozen
class Sends:
    chunks: object


def calling(name, /, **arguments):
    return Says(calls=((name, arguments),))


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _calls(says):
    for name, given in says.calls:
        yield secrets.token_hex(6), name, given if isinstance(given, str) else json.dumps(given)


def _messages(body, says):
    usage = {"input_tokens": says.input_tokens - 30, "cache_read_input_tokens": 20}
    usage |= {"cache_creation_input_tokens": 10, "output_tokens": 1}
    yield {"type": "message_start", "message": {"usage": usage}}
    blocks = []
    if says.thinking is not None:
        deltas = [{"type": "thinking_delta", "thinking": part} for part in _halves(says.thinking)]
        deltas.append({"type": "signature_delta", "signature": sign(body, says.thinking)})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        blocks.append(({"type": "redacted_thinking", "data": "sealed"}, []))
    deltas = [{"type": "text_delta", "text": part} for part in _halves(says.text)]
    blocks.append(({"type": "text", "text": ""}, deltas))
    for call_id, name, arguments in _calls(says):
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in _halves(arguments)]
        blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    if says.stop:
        reasons = {"done": "tool_use" if says.calls else "end_turn", "length": "max_tokens"}
        delta = {"stop_reason": reasons.get(says.stop, says.stop)}
        usage = {"input_tokens": None, "output_tokens": 10}
        yield {"type": "message_delta", "delta": delta, "usage": usage}
        yield {"type": "message_stop"}


def _responses(body, says):
    items = []
    if says.thinking is not None:
        sealed = f"sealed {says.thinking}"
        items.append(
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": sealed}
        )
    if says.text:
        yield from ({"type": "response.output_text.delta", "delta": p} for p in _halves(says.text))
        content = [{"type": "output_text", "text": says.text}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    for call_id, name, arguments in _calls(says):
        call = {"call_id": call_id, "name": name, "arguments": arguments}
        items.append({"type": "function_call", **call})
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    usage = {"input_tokens": says.input_tokens, "output_tokens": 10}
    response = {"usage": usage | {"input_tokens_details": {"cached_tokens": 20}}}
    if says.stop == "done":
        yield {"type": "response.completed", "response": response}
    elif says.stop:
        details = {"reason": "max_output_tokens" if says.stop == "length" else "content_filter"}
        yield {
            "type": "response.incomplete",
            "response": response | {"incomplete_details": details},
        }


def _chat(body, says):
    deltas = [{"reasoning_content": part} for part in _halves(says.thinking or "")]
    deltas += [{"content": part} for part in _halves(says.text)]
    for index, (_, name, arguments) in enumerate(_calls(says)):
        deltas.append({"tool_calls": [{"index": index, "id": "same", "function": {"name": name}}]})
        for part in _halves(arguments):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    yield from ({"choices": [{"delta": delta}]} for delta in deltas)
    if says.stop:
        reasons = {"done": "tool_calls" if says.calls else "stop", "refusal": "content_filter"}
        yield {"choices": [{"delta": {}, "finish_reason": reasons.get(says.stop, says.stop)}]}
        usage = {"prompt_tokens": says.input_tokens, "completion_tokens": 10}
        yield {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 20}}}


_FORMATS = {"/v1/messages": _messages, "/v1/responses": _responses, "/v1/chat/completions": _chat}


def event(payload):
    return f"event: {payload.get('type', 'message')}\ndata: {json.dumps(payload)}\n\n".encode()


class Provider:
    """With nothing queued it says "ok". Requests that have no tools take from `asides`."""

    def __init__(self):
        self.replies, self.asides = [], []
        self.requests, self.headers, self.targets, self.violations = [], [], [], []
        self.changes = Changes()

    async def start(self, nursery):
        serve = partial(trio.serve_tcp, host="127.0.0.1")
        (listener,) = await nursery.start(serve, self._serve, 0)
        self.url = f"http://127.0.0.1:{listener.socket.getsockname()[1]}"

    def will(self, *replies):
        self.replies += replies

    @property
    def last(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)

    async def until_asked(self, count):
        await self.changes.until(lambda: len(self.requests) >= count)

    async def _serve(self, stream):
        http, data = h11.Connection(h11.SERVER), b""
        try:
            while not isinstance(
                part := http.next_event(), h11.EndOfMessage | h11.ConnectionClosed
            ):
                if part is h11.NEED_DATA:
                    http.receive_data(await stream.receive_some())
                elif isinstance(part, h11.Request):
                    request = part
                else:
                    data += part.data
            if isinstance(part, h11.EndOfMessage):
                await self._answer(stream, request, data)
        except trio.BrokenResourceError, h11.RemoteProtocolError:
            pass  # the turn was canceled

    async def _answer(self, stream, request, data):
        async def respond(status, kind, chunks, headers=()):
            fields = {"content-type": kind, "connection": "close", **dict(headers)}
            head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
            await stream.send_all(f"HTTP/1.1 {status} -\r\n{head}\r\n".encode())
            for chunk in chunks:
                await stream.send_all(chunk)

        self.targets.append(target := request.target.decode())
        self.headers.append({name.decode(): value.decode() for name, value in request.headers})
        if request.method == b"GET":
            listing = {"data": [{"id": "big", "max_input_tokens": 9000}, {"id": "small"}]}
            return await respond(200, "application/json", [json.dumps(listing).encode()])
        self.requests.append(body := json.loads(data))
        self.changes.notify()
        path = target[target.index("/v1/") :]
        queue = self.replies if body.get("tools") else self.asides
        if problem := violation(path, body):
            self.violations.append(problem)
        reply = Refuses(400, problem) if problem else queue.pop(0) if queue else Says("ok")
        if isinstance(reply, Refuses):
            error = json.dumps({"error": {"type": reply.code, "message": reply.message}})
            return await respond(reply.status, "application/json", [error.encode()], reply.headers)
        if isinstance(reply, Sends):
            return await respond(200, "text/event-stream", reply.chunks)
        if reply.after is not None:
            await reply.after.wait()
        await respond(200, "text/event-stream", map(event, _FORMATS[path](body, reply)))
        if reply.stalls:
            await stream.receive_some()
        return None
