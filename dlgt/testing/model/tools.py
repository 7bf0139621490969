"""Which of an agent's tools carries out a directive."""

import json

from dlgt.testing.model.plan import Answer, Json

_DESCRIBED = {"description": "scripted"}
# Each agent's shell tool: what it needs beside `command`, and its switch for the background.
_SHELLS: dict[str, tuple[Json, str]] = {
    "run_terminal_command": (_DESCRIBED, "background"),
    "run_shell_command": ({}, "is_background"),
    "bash": (_DESCRIBED, ""),
    "shell": ({}, "background"),
}
_SUBAGENTS: dict[str, Json] = {
    "spawn_subagent": _DESCRIBED | {"background": True},
    "task": _DESCRIBED | {"subagent_type": "general"},
    "invoke_agent": {"agent_name": "generalist"},
}
_COLOURS = [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]


def call_of(answer: Answer, offered: list[str]) -> tuple[str, Json]:
    """The tool's name and its arguments."""
    if answer.tool == "CALL":
        name, _, arguments = answer.argument.partition(" ")
        return name, json.loads(arguments or "{}")
    if answer.tool == "ASK":
        question = {"question": "Which colour?", "options": _COLOURS}
        return "ask_user_question", {"questions": [question]}
    if answer.tool == "AGENT":
        name = next((name for name in _SUBAGENTS if name in offered), "task")
        return name, {"prompt": answer.argument, **_SUBAGENTS[name]}
    name = next((name for name in _SHELLS if name in offered), "shell")
    needed, switch = _SHELLS[name]
    chosen = {switch: True} if switch and answer.tool == "BACKGROUND" else {}
    return name, {"command": answer.argument, **needed, **chosen}
