"""A plain ACP agent with no model, for `[harnesses.NAME] command`.

It obeys SAY, BIG, HISTORY, BASH (asking first), HANG, DEAF and CRASH. A line of a prompt that
starts with `PRINT ` is first written to its output as it is, with SESSION as the session's id.
"""

import argparse
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

from dlgt.testing.model.plan import NARRATION, Json, Request, plan
from dlgt.testing.script import parse_directives

_OPTIONS = [
    {"optionId": "always", "kind": "allow_always", "name": "Always"},
    {"optionId": "yes", "kind": "allow_once", "name": "Yes"},
    {"optionId": "no", "kind": "reject_once", "name": "No"},
]
_MODES = {"currentModeId": "yolo", "availableModes": [{"id": "yolo"}, {"id": "default"}]}


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive() -> Json:
    message: Json = json.loads(sys.stdin.readline() or sys.exit())
    return message


class Agent:
    def __init__(self, *, can_load: bool) -> None:
        self._can_load = can_load
        self._session = ""
        self._asks = False

    @property
    def _history(self) -> Path:
        return Path.home() / f".acp-{self._session}"

    def serve(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                return {"protocolVersion": 1, "agentCapabilities": {"loadSession": self._can_load}}
            case "session/new":
                self._session = str(uuid.uuid4())
                return {"sessionId": self._session, "modes": _MODES}
            case "session/load":
                self._session = params["sessionId"]
                self._say("replayed")
                return {"modes": _MODES}
            case "session/set_mode":
                self._asks = params["modeId"] == "default"
            case "session/prompt":
                return {"stopReason": self._turn(params["prompt"][0]["text"])}
        return {}

    def _turn(self, prompt: str) -> str:
        script = parse_directives(prompt)
        with self._history.open("a") as history:
            history.write(".")
        for line in prompt.splitlines():
            if line.startswith("PRINT "):
                print(line.removeprefix("PRINT ").replace("SESSION", self._session), flush=True)
        if "CRASH" in script:
            print(f"crashing with {os.environ.get('SCRIPTED_API_KEY')}", file=sys.stderr)
            sys.exit(3)
        if "HANG" in script:
            while receive().get("method") != "session/cancel" or "DEAF" in script:
                pass
            return "cancelled"
        output = self._run(script["BASH"]) if "BASH" in script else None
        if output is None and "BASH" in script:
            return "cancelled"
        self._say(plan(Request(prompt, len(self._history.read_text()), output)).text)
        return "end_turn"

    def _run(self, command: str) -> str | None:
        self._say(NARRATION)
        call = {"toolCallId": str(uuid.uuid4()), "kind": "execute", "title": "Run a command"}
        self._update(sessionUpdate="tool_call", rawInput={"command": command}, **call)
        if self._asks:
            params = {"sessionId": self._session, "toolCall": call, "options": _OPTIONS}
            send(id=0, method="session/request_permission", params=params)
            while (reply := receive()).get("id") != 0:
                pass
            if reply["result"]["outcome"].get("optionId") != "yes":
                return None
        output = subprocess.run(command, shell=True, capture_output=True, text=True).stdout.strip()
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        self._update(sessionUpdate="tool_call_update", status="completed", content=content, **call)
        return output

    def _say(self, text: str) -> None:
        self._update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})

    def _update(self, **update: object) -> None:
        send(method="session/update", params={"sessionId": self._session, "update": update})


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--no-load", action="store_true", help="It cannot resume")
    agent = Agent(can_load=not parser.parse_args().no_load)
    print("the stand-in has started", file=sys.stderr)
    while message := receive():
        if "id" in message and "method" in message:
            send(id=message["id"], result=agent.serve(message["method"], message["params"]))


if __name__ == "__main__":
    main()
