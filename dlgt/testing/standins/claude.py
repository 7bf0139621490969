"""A stand-in for Claude Code's TUI: its keys, hooks, status reports and transcript."""

import base64
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import tty
from pathlib import Path

from dlgt.testing.standins.turn import Canceled, Json, ProviderError, Turn, post

_KEY = re.compile(r"\x1b\[[0-?]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|.", re.DOTALL)
_ERRORS = {401: "authentication_failed", 429: "rate_limit"}
_USAGE = {"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 7}
_COST_OF_A_CALL = 0.001


def _show(text: str) -> None:
    sys.stdout.buffer.write(text.replace("\n", "\r\n").encode())
    sys.stdout.buffer.flush()


def _report(state: str, kind: str = "", message: str = "") -> None:
    more = f":kind={kind}:msg={base64.b64encode(message.encode()).decode()}" if kind else ""
    _show(f"\x1b]7501;state={state}:app=claude-code{more}\x07")


class Claude:
    def __init__(self, options: dict[str, str]) -> None:
        self._options = options
        self._id = options.get("resume") or options["session-id"]
        home = os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"
        self._transcript = Path(home, "projects", "scripted", f"{self._id}.jsonl")
        self._transcript.parent.mkdir(parents=True, exist_ok=True)
        if "resume" in options and not self._transcript.exists():
            sys.exit(f"No conversation found with session ID: {self._id}")
        earlier = self._transcript.read_bytes() if "resume" in options else b""
        self._turns, self._cost = earlier.count(b'"promptId"'), 0.0
        self._settings = json.loads(Path(options["settings"]).read_text())
        self._box = ""
        self._turn: Turn | None = None
        self._thread: threading.Thread | None = None
        self._ending = threading.Lock()
        self._is_asking = False

    def run(self) -> None:
        tty.setraw(0)
        _show(f"scripted claude {' '.join(sys.argv[2:])}\n\x1b[?2004h")
        self._hook("SessionStart")
        _report("idle")
        self._call(self._settings["statusLine"], {"cost": {"total_cost_usd": 0}})
        while keys := os.read(0, 65536):
            for key in _KEY.findall(keys.decode(errors="replace")):
                self._press(key)

    def _press(self, key: str) -> None:
        if key == "\x1b[103;5u":
            self._edit()
        elif self._turn and key in ("\x1b", "\x1b[27u"):
            self._turn.cancel()
        elif self._turn and key == "\r" and self._is_asking:
            self._turn.decide()
        elif key == "\r" and (prompt := self._box.strip()):
            self._turns, self._box = self._turns + 1, ""
            with self._ending:
                if is_steer := self._turn is not None and self._turn.steer(prompt):
                    self._hook("UserPromptSubmit", prompt=prompt)
            if not is_steer:
                self._start_turn(prompt)
        elif key.isprintable():
            self._box += key
            _show(key)

    def _start_turn(self, prompt: str) -> None:
        if self._thread:
            self._thread.join()
        self._turn = Turn(prompt, self._turns, _show)
        self._thread = threading.Thread(target=self._take_turn, args=(self._turn,), daemon=True)
        self._thread.start()

    def _edit(self) -> None:
        with tempfile.NamedTemporaryFile() as file:
            subprocess.run(f"{os.environ['VISUAL']} {file.name}", shell=True)
            self._box = Path(file.name).read_bytes().decode()
        _show("\x1b[?2004l\x1b[?2004h")

    def _take_turn(self, turn: Turn) -> None:
        def hold_hook(tool: str, given: Json) -> None:
            if reply := self._hook("PermissionRequest", tool_name=tool, tool_input=given):
                turn.decide(reply["hookSpecificOutput"]["decision"]["behavior"] == "allow")

        def ask(kind: str, summary: str) -> bool:
            question = "AskUserQuestion", {"questions": [{"question": summary}]}
            tool = question if kind == "question" else ("Bash", {"command": summary})
            threading.Thread(target=hold_hook, args=tool, daemon=True).start()
            self._is_asking = True
            _report("blocked", kind, summary)
            try:
                return turn.wait_for_person(summary)
            finally:
                self._is_asking = False
                _report("working")

        def hook(event: str, **fields: str) -> None:
            with self._ending:
                for _ in turn.copies if "UNHEARD" not in turn.script else ():
                    self._hook(event, prompt_id=prompt_id, **fields)

        prompt_id, text, ending = os.urandom(8).hex(), "", "done"
        turn.wait_if_late()
        _report("working")
        _show(f"\r> {turn.prompt[:200]}\n")
        hook("UserPromptSubmit", prompt=turn.prompt)
        self._record({"type": "user", "promptId": prompt_id})
        try:
            text = turn.run(ask, must_ask=self._options["permission-mode"] == "manual")
            hook("Stop", last_assistant_message="" if "NOTEXT" in turn.script else text)
        except Canceled:
            ending = "idle"
        except ProviderError as error:
            (status,), ending = error.args, "error"
            cause = _ERRORS.get(status, "server_error")
            hook("StopFailure", error=cause, last_assistant_message=f"API Error: {status}")
        self._turn = None
        for _ in turn.copies:
            _report(ending)
        self._account_for(turn, prompt_id, text)

    def _account_for(self, turn: Turn, prompt_id: str, text: str) -> None:
        """As in the real one, the transcript and the cost come after the end of the turn."""
        content = [{"type": "text", "text": text}]
        for call in range(turn.model_calls):
            message = {"id": f"{prompt_id}-{call}", "usage": _USAGE, "content": content}
            self._record({"type": "assistant", "message": message | {"stop_reason": "end_turn"}})
        self._cost += turn.model_calls * _COST_OF_A_CALL
        fields = {"prompt_id": prompt_id, "cost": {"total_cost_usd": self._cost}}
        self._call(self._settings["statusLine"], fields)

    def _record(self, entry: Json) -> None:
        with self._transcript.open("a") as transcript:
            transcript.write(json.dumps(entry, separators=(",", ":")) + "\n")

    def _hook(self, event: str, **fields: object) -> Json:
        return self._call(
            self._settings["hooks"][event][0]["hooks"][0], {"hook_event_name": event} | fields
        )

    def _call(self, hook: Json, fields: Json) -> Json:
        model = self._options.get("model", "scripted")
        payload = {"session_id": self._id, "transcript_path": str(self._transcript), "model": model}
        if hook["type"] == "http":
            secret = f"Authorization: {hook['headers']['Authorization']}\r\n"
            return post(hook["url"], payload | fields, secret)
        line = f"{json.dumps(payload | fields)}\n".encode()
        subprocess.run(hook["command"], shell=True, input=line)
        return {}


def main() -> None:
    if "--version" in sys.argv:
        print("0.0.0 (scripted Claude Code)")
        return
    pairs = (argument.removeprefix("--").partition("=") for argument in sys.argv[1:])
    Claude({key: value for key, _, value in pairs}).run()


if __name__ == "__main__":
    main()
