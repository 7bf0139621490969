"""A stand-in for Codex's app-server, and for the TUI that joins it."""

import contextlib
import json
import os
import select
import socket
import sys
import threading
import tty
import uuid
from pathlib import Path

from wsproto import ConnectionType, WSConnection, events

from dlgt.testing.standins.turn import Canceled, Json, ProviderError, Turn

_EFFORTS = [{"reasoningEffort": each} for each in ("low", "medium", "high", "xhigh")]
_MODELS = [
    {"id": "scripted", "displayName": "Scripted", "isDefault": True}
    | {"supportedReasoningEfforts": _EFFORTS}
]
_COUNTS = {"inputTokens": 120, "cachedInputTokens": 20, "outputTokens": 7}


class AppServer:
    """Its first client is dlgt. A later one is a TUI, which gets bytes and sends keys."""

    def __init__(self, link: Path) -> None:
        self._listener = socket.socket(socket.AF_UNIX)
        path = f"/tmp/dlgt-codex-{uuid.uuid4().hex[:16]}"
        self._listener.bind(path)
        self._listener.listen()
        link.symlink_to(path)
        self._client = self._listener.accept()[0]
        self._websocket = WSConnection(ConnectionType.SERVER)
        self._lock = threading.Lock()
        self._screen = bytearray()
        self._tui: socket.socket | None = None
        self._thread, self._must_ask, self._model_calls = "", False, 0
        self._turn: Turn | None = None

    @property
    def _rollout(self) -> Path:
        home = os.environ.get("CODEX_HOME") or Path.home() / ".codex"
        return Path(home, f"scripted-{self._thread}")

    def run(self) -> None:
        threading.Thread(target=self._serve_tuis, daemon=True).start()
        text = ""
        while data := self._client.recv(1 << 20):
            self._websocket.receive_data(data)
            for event in self._websocket.events():
                if isinstance(event, events.Request):
                    self._client.sendall(self._websocket.send(events.AcceptConnection()))
                elif isinstance(event, events.TextMessage):
                    text += event.data
                    if event.message_finished:
                        self._receive(json.loads(text))
                        text = ""

    def _serve_tuis(self) -> None:
        while True:
            tui = self._listener.accept()[0]
            with tui, contextlib.suppress(ConnectionError):
                with self._lock:
                    self._tui = tui
                    tui.sendall(self._screen)
                while keys := tui.recv(4096):
                    if (turn := self._turn) and keys in (b"\r", b"\x1b"):
                        turn.decide() if keys == b"\r" else turn.cancel()

    def _show(self, text: str) -> None:
        data = text.replace("\n", "\r\n").encode()
        with self._lock, contextlib.suppress(OSError):
            self._screen += data
            del self._screen[: -(1 << 20)]
            if self._tui:
                self._tui.sendall(data)

    def _send(self, message: Json) -> None:
        with self._lock:
            self._client.sendall(self._websocket.send(events.TextMessage(json.dumps(message))))

    def _receive(self, message: Json) -> None:
        if "method" not in message and self._turn:
            self._turn.decide(message["result"].get("decision") != "decline")
        if "id" not in message or "method" not in message:
            return
        method, params = message["method"], message["params"]
        if method == "turn/start":
            self._rollout.touch()
            prompt = "".join(item["text"] for item in params["input"])
            self._turn = Turn(prompt, self._rollout.stat().st_size + 1, self._show)
            arguments = (self._turn, message["id"])
            threading.Thread(target=self._take_turn, args=arguments, daemon=True).start()
            return
        try:
            self._send({"id": message["id"], "result": self._answer(method, params)})
        except LookupError as error:
            self._send({"id": message["id"], "error": {"code": -32600, "message": str(error)}})

    def _answer(self, method: str, params: Json) -> Json:
        if method in ("thread/start", "thread/resume", "thread/fork"):
            self._thread = params.get("threadId") or str(uuid.uuid4())
            if method != "thread/start" and not self._rollout.exists():
                raise LookupError(f"no rollout found for thread id {self._thread}")
            if method == "thread/fork":
                history, self._thread = self._rollout.read_text(), str(uuid.uuid4())
                self._rollout.write_text(history)
            self._must_ask = (params["approvalPolicy"], params["approvalsReviewer"]) == (
                "on-request",
                "user",
            )
            return {"thread": {"id": self._thread}, "model": params["model"] or "scripted"}
        if method == "turn/interrupt" and self._turn:
            self._turn.cancel()
        if method == "turn/steer" and not (
            self._turn and self._turn.steer(params["input"][0]["text"])
        ):
            raise LookupError("no active turn to steer")
        data = _MODELS if method == "model/list" else []
        return {"requiresOpenaiAuth": False, "exitCode": 0, "data": data, "nextCursor": None}

    def _take_turn(self, turn: Turn, call_id: int) -> None:
        def notify(method: str, **params: object) -> None:
            for _ in turn.copies:
                params |= {"threadId": self._thread, "turnId": ids["id"]}
                self._send({"method": method, "params": params})

        def request(method: str, summary: str, **params: object) -> bool:
            self._send({"id": 0, "method": method, "params": {"threadId": self._thread, **params}})
            self._show("\x1b]7501;state=blocked\x07")
            try:
                return turn.wait_for_person(summary)
            finally:
                self._show("\x1b]7501;state=working\x07")
                notify("serverRequest/resolved", requestId=0)

        def ask(kind: str, summary: str) -> bool:
            if kind == "permission":
                return request("item/commandExecution/requestApproval", summary, command=summary)
            return request(
                "item/tool/requestUserInput", summary, questions=[{"id": "q", "question": summary}]
            )

        ids: Json = {"id": str(uuid.uuid4()), "items": []}
        turn.wait_if_late()
        with self._rollout.open("a") as rollout:
            rollout.write(".")
        self._send({"id": call_id, "result": {"turn": ids}})
        notify("turn/started", turn=ids)
        self._show(f"> {turn.prompt[:200]}\n")
        for attempt in range(int(turn.script.get("RETRY", 0))):
            notify("error", willRetry=True, error={"message": f"Reconnecting... {attempt + 1}"})
        if "FATAL" in turn.script:
            notify("error", willRetry=False, error={"message": "scripted fatal error"})
            return
        try:
            if "REQUEST" in turn.script:
                request(turn.script["REQUEST"], "May I?", message="May I?")
            said = {"type": "agentMessage", "text": turn.run(ask, must_ask=self._must_ask)}
            ending: Json = {"status": "completed", "items": [said]}
        except Canceled:
            ending = {"status": "interrupted"}
        except ProviderError as error:
            info = {"httpConnectionFailed": {"httpStatusCode": error.args[0]}}
            problem = {"message": f"scripted failure {error.args[0]}", "codexErrorInfo": info}
            ending = {"status": "failed", "error": problem}
        for _ in range(turn.model_calls):
            self._model_calls += 1
            total = {name: count * self._model_calls for name, count in _COUNTS.items()}
            notify("thread/tokenUsage/updated", tokenUsage={"total": total, "last": _COUNTS})
        notify("turn/completed", turn=ids | ending)


def _be_the_tui(path: str) -> None:
    tty.setraw(0)
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        ends = {0: server.fileno(), server.fileno(): 1}
        while True:
            for source in select.select(list(ends), [], [])[0]:
                if not (data := os.read(source, 65536)):
                    return
                with open(ends[source], "wb", closefd=False) as destination:
                    destination.write(data)


def main() -> None:
    match sys.argv[1:]:
        case ["app-server", "--listen", endpoint, *_]:
            AppServer(Path(endpoint.removeprefix("unix://"))).run()
        case ["resume", _, "--remote", endpoint, *_]:
            _be_the_tui(endpoint.removeprefix("unix://"))
        case _:
            print("codex-cli 0.0.0 (scripted)")


if __name__ == "__main__":
    main()
