"""What both stand-ins do in a turn: ask the scripted model, run its commands, and show it all."""

import contextlib
import json
import os
import queue
import socket
import subprocess
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from dlgt.testing.script import parse_directives

Json = dict[str, Any]

MODEL_URL_VARIABLE = "DLGT_SCRIPTED_MODEL"
DIALOG_FOOTER = "Enter to confirm · Esc to cancel"


class Canceled(Exception):
    pass


class ProviderError(Exception):
    """Its argument is the HTTP status."""


def post(url: str, body: Json, header: str = "", started: Callable[[Any], object] = id) -> Json:
    """`http.client` would double a stand-in's time to start."""
    target, data = urlsplit(url), json.dumps(body).encode()
    head = f"POST {target.path} HTTP/1.0\r\n{header}Content-Length: {len(data)}\r\n\r\n"
    with socket.create_connection((target.hostname, target.port or 80)) as connection:
        started(connection)
        connection.sendall(head.encode() + data)
        with connection.makefile("rb") as reply:
            while reply.readline().strip():
                pass
            answer: Json = json.loads(reply.read() or "{}")
    return answer


class Turn:
    """`run` blocks its thread. `cancel` and `decide` are for another."""

    def __init__(self, prompt: str, number: int, show: Callable[[str], None]) -> None:
        self.prompt = prompt
        self.script = parse_directives(prompt)
        self.model_calls = 0
        self._number = number
        self._show = show
        self._canceled = False
        self._wake: Callable[[], object] = lambda: None
        self._decisions: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._steers: list[str] | None = []  # None once it is too late
        self._lock = threading.Lock()

    @property
    def copies(self) -> range:
        return range(2 if "TWICE" in self.script else 1)

    def wait_if_late(self) -> None:
        if "LATE" in self.script:
            post(f"{os.environ[MODEL_URL_VARIABLE]}/gate", {"name": self.script["LATE"]})

    def run(self, ask: Callable[[str, str], bool], *, must_ask: bool) -> str:
        """Returns the answer. `ask` is given the kind of a request, and its summary."""
        try:
            while True:
                answer = self._answer(ask, must_ask)
                with self._lock:
                    if not self._steers:
                        self._steers = None
                        return answer
                    self.prompt = self._steers.pop(0)
        finally:
            self._steers = None

    def _answer(self, ask: Callable[[str, str], bool], must_ask: bool) -> str:
        if "FLOOD" in self.script:
            self._flood(int(self.script["FLOOD"]))
        answer = self._ask_model(None)
        if "CRASH" in self.script:
            os._exit(3)
        if answer["tool"] == "ASK":
            answer = self._ask_model("answered" if ask("question", "Which colour?") else "denied")
        elif answer["tool"] and must_ask and not ask("permission", answer["argument"]):
            answer = self._ask_model("denied")
        elif answer["tool"]:
            answer = self._ask_model(self._execute(answer["argument"], answer["tool"]))
        self._show(f"{answer['text']}\n")
        return str(answer["text"])

    def steer(self, text: str) -> bool:
        with self._lock:
            if self._steers is not None:
                self._steers.append(text)
            return self._steers is not None

    def wait_for_person(self, summary: str) -> bool:
        self._show(f"{summary}\n{DIALOG_FOOTER}\n")
        self._wake_by(lambda: self._decisions.put(False))
        is_allowed = self._decisions.get()
        self._check()
        return is_allowed

    def decide(self, allow: bool = True) -> None:
        self._decisions.put(allow)

    def cancel(self) -> None:
        if "DEAF" not in self.script:
            self._canceled = True
            with contextlib.suppress(OSError):  # what it waited for is over
                self._wake()

    def _check(self) -> None:
        if self._canceled:
            raise Canceled

    def _wake_by(self, wake: Callable[[], object]) -> None:
        self._wake = wake
        if self._canceled:
            wake()

    def _flood(self, rows: int) -> None:
        for first in range(0, rows or 2**62, 500):
            self._check()
            numbers = range(first, min(first + 500, rows or 2**62))
            self._show("".join(f"\x1b[3{n % 8}mrow {n + 1}\x1b[m {'·-' * 30}\n" for n in numbers))

    def _ask_model(self, tool_result: str | None) -> Json:
        def started(connection: socket.socket) -> None:
            self._wake_by(lambda: connection.shutdown(socket.SHUT_RDWR))

        body = {"prompt": self.prompt, "turns": self._number, "tool_result": tool_result}
        try:
            answer = post(f"{os.environ[MODEL_URL_VARIABLE]}/stand-in", body, started=started)
        except OSError, ValueError:
            answer = {}
        self._check()
        if answer.get("status") != 200:
            raise ProviderError(answer.get("status", 500))
        self.model_calls += 1
        return answer

    def _execute(self, command: str, tool: str) -> str:
        """Like the real CLIs, it gives a command its own session."""
        output = subprocess.DEVNULL if tool == "BACKGROUND" else subprocess.PIPE
        process = subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        if tool == "BACKGROUND":
            return "started"
        self._wake_by(lambda: os.killpg(process.pid, 9))
        said = process.communicate()[0]
        self._check()
        return said.decode(errors="replace").strip()
