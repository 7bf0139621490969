"""The HTTP server. One port serves every wire format, and the stand-ins."""

import contextlib
import itertools
import json
import os
import re
import select
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import ModuleType
from typing import Any

import attrs

from dlgt.testing.model import anthropic, chat, gemini, openai
from dlgt.testing.model.plan import INPUT_TOKENS, Answer, Json, Request, plan, verdict
from dlgt.testing.model.strict import violation
from dlgt.testing.script import parse_directives

_FORMATS = {"/v1/messages": anthropic, "/v1/responses": openai, "/v1/chat/completions": chat}
_GEMINI_PATH = re.compile(r"/v1beta/models/(.+):(streamG|g)enerateContent")
# The event that says why the model stopped, in each format.
_ENDING = re.compile(r'"(stop_reason|finish_reason|finishReason)": "|^event: response.completed')


class ScriptedModel:
    """Serves from threads until it is closed. `requests` is everything that it was asked."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._asked = threading.Condition()
        self._failures: Counter[str] = Counter()
        self._open_gates: set[str] = set()
        self._gate_waiters: list[tuple[str, socket.socket]] = []
        self._server = _Server(self)
        self._stop_reading, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def prompts(self) -> list[str]:
        """The prompt of each turn, in order. One that was sent twice is here twice."""
        return [r.prompt for r in self.requests if r.tool_result is None and r.report is None]

    def wait_for(self, text: str, seconds: float = 60, *, with_result: bool = False) -> Request:
        """Wait for a request whose prompt holds the text, or for the one after its tool call."""

        def found() -> Request | None:
            matching = (r for r in reversed(self.requests) if text in r.prompt)
            return next((r for r in matching if r.tool_result is not None or not with_result), None)

        with self._asked:
            if request := self._asked.wait_for(found, seconds):
                return request
        raise TimeoutError(f"no prompt with {text!r} reached the model in {seconds} s")

    def open_gate(self, name: str) -> None:
        """Let every request that waits at `GATE:name` go on, now and from now on."""
        with self._asked:
            self._open_gates.add(name)
            for gate, waker in self._gate_waiters:
                if gate == name:
                    waker.send(b"!")

    def close(self) -> None:
        os.close(self._stop)
        self._thread.join()
        os.close(self._stop_reading)
        self._server.server_close()

    def _serve(self) -> None:
        """`serve_forever` would poll for its end."""
        while self._stop_reading not in _readable(self._server.socket.fileno(), self._stop_reading):
            self._server.handle_request()

    def _pass_gate(self, name: str, client: socket.socket) -> None:
        """Raises if the client hangs up first."""
        woken, waker = socket.socketpair()
        with woken, waker:
            with self._asked:
                if name in self._open_gates:
                    return
                self._gate_waiters.append((name, waker))
            ready = _readable(woken.fileno(), client.fileno())
            with self._asked:
                self._gate_waiters.remove((name, waker))
            if client.fileno() in ready:
                raise ConnectionAbortedError

    def _admit(self, request: Request, client: socket.socket) -> str:
        """Record a request, hold it as long as it asks, and choose an HTTP status or a fault."""
        with self._asked:
            self.requests.append(request)
            self._asked.notify_all()
        script = parse_directives(request.prompt)
        if "HANG" in script or "GATE" in script:
            self._pass_gate(script.get("GATE", ""), client)
        if "FAIL" not in script:
            return "200"
        status, _, times = script["FAIL"].partition("x")
        self._failures[request.prompt] += 1
        return "200" if times and self._failures[request.prompt] > int(times) else status


def _readable(*fds: int) -> list[int]:
    poll = select.poll()
    for fd in fds:
        poll.register(fd, select.POLLIN)
    return [fd for fd, _ in poll.poll()]


def _event(payload: Json | str) -> str:
    if isinstance(payload, str):
        return f"data: {payload}\n\n"
    name = f"event: {payload['type']}\n" if "type" in payload else ""
    return f"{name}data: {json.dumps(payload)}\n\n"


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False

    def __init__(self, model: ScriptedModel) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self.path.partition("?")[0] == "/v1/models":
            self._send(200, {"data": [{"id": "scripted"}, {"id": "scripted-too"}]})
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):  # the client has gone
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            routes: dict[str, Callable[[Json], None]] = {
                "/stand-in": self._answer_stand_in,
                "/gate": self._answer_at_gate,
                "/v1/messages/count_tokens": self._count_tokens,
            }
            path = self.path.partition("?")[0]
            # Only the SDKs' requests: the vendors' CLIs use betas that the rules do not know.
            is_from_sdk = "/Python" in self.headers.get("User-Agent", "")
            if is_from_sdk and (problem := violation(path, body)):
                self._send(400, {"error": {"type": "invalid_request_error", "message": problem}})
            elif path in _FORMATS:
                self._answer(_FORMATS[path], body)
            elif found := _GEMINI_PATH.fullmatch(path):
                self._answer(gemini, body | {"model": found[1], "stream": found[2] != "g"})
            elif path in routes:
                routes[path](body)
            else:
                self.send_error(404)

    def _count_tokens(self, body: Json) -> None:
        self._send(200, {"input_tokens": INPUT_TOKENS})

    def _answer_at_gate(self, body: Json) -> None:
        self.server.model._pass_gate(body["name"], self.connection)
        self._send(200, {})

    def _answer_stand_in(self, body: Json) -> None:
        request = Request(**body)
        status = self.server.model._admit(request, self.connection)
        time.sleep(float(parse_directives(request.prompt).get("SLOW", 0)))
        self._send(200, attrs.asdict(plan(request)) | {"status": int(status)})

    def _answer(self, wire: ModuleType, body: Json) -> None:
        answer, seconds, fate = verdict(body) or wire.read(body), 0.0, "200"
        if isinstance(request := answer, Request):
            fate = self.server.model._admit(request, self.connection)
            if fate.isdigit() and fate != "200":
                self._send(int(fate), wire.error(int(fate)))
                return
            answer = attrs.evolve(plan(request), is_truncated=fate == "length")
            seconds = float(parse_directives(request.prompt).get("SLOW", 0))
        assert isinstance(answer, Answer)
        if not body.get("stream"):
            self._send(200, wire.whole(body, answer))
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        events = [_event(payload) for payload in wire.stream(body, answer)]
        if fate == "drop":
            events = list(itertools.takewhile(lambda event: not _ENDING.search(event), events))
        for event in events if seconds else ["".join(events)]:
            self.wfile.write(event.encode())
            time.sleep(seconds / len(events))

    def _send(self, status: int, payload: Json) -> None:
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """`requests` is the log."""
