"""The tools. An argument that is a command's option takes its type and words from the table.

The server runs outside of its caller's sandbox. So no tool takes an environment, a Harness
option, a file to read, or `full` approval: those come only from the user's Profiles.
"""

from typing import Any

from mcp_types import Tool, ToolAnnotations

from dlgt.cli.table import COMMANDS

Schema = dict[str, Any]

_COUNTS = ("N", "SEQ", "COUNT")
_SESSION = {"type": "string", "description": "A Session's id or @alias"}
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ENDS = ToolAnnotations(destructive_hint=True, idempotent_hint=True, open_world_hint=False)
_ACTS = ToolAnnotations(destructive_hint=True, open_world_hint=True)


def _options(command: str, *names: str) -> dict[str, Schema]:
    options = {option.flag[2:].replace("-", "_"): option for option in COMMANDS[command].options}
    kinds = {"": "boolean"} | dict.fromkeys(_COUNTS, "integer")
    return {
        name: {"type": kinds.get(options[name].value, "string"), "description": options[name].help}
        for name in names
    }


def _texts(description: str) -> Schema:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _tool(
    name: str, description: str, hints: ToolAnnotations, /, *required: str, **properties: Schema
) -> Tool:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    schema |= {"required": list(required)} if required else {}
    return Tool(name=name, description=description, input_schema=schema, annotations=hints)


def describe_tools(*, is_caller_known: bool) -> list[Tool]:
    launch = ("profile", "session", "model", "effort", "cwd", "title", "request_id", "detach")
    return [
        _tool(
            "delegate",
            "Give a task to another coding agent, and wait for its answer, which is"
            " results[0].final_text. Give one of: profile or harness for a new Session, or session"
            " to follow up. If the reply has `next`, do what it says.",
            _ACTS,
            "prompt",
            prompt={
                "type": "string",
                "description": "All that the agent is told: the goal, the files, the limits and"
                " what to report",
            },
            harness={"type": "string", "description": "The agent to run: claude, codex, grok..."},
            approval={
                "enum": ["auto", "manual"],
                "description": "auto (the default) is unattended but guarded; manual asks",
            },
            **_options("run", *launch, "keep", *(() if is_caller_known else ("caller",))),
        ),
        _tool(
            "wait",
            "Wait for delegated work. It returns before your call would time out, with what is"
            " unfinished in `pending`; the work goes on, so call it again.",
            _READS,
            sessions=_texts("Wait for each one's active or latest execution"),
            request_ids=_texts("Wait for the executions of these requests"),
            **_options("wait", "any"),
        ),
        _tool(
            "read",
            "Show a Session's state and a result, without waiting. A long answer comes in pieces.",
            _READS,
            "session",
            session=_SESSION,
            execution={"type": "integer", "minimum": 1, "description": "Otherwise the latest"},
            offset={"type": "integer", "minimum": 0, "description": "Characters to skip"},
        ),
        _tool(
            "list",
            "List Sessions, to find one whose id you do not have.",
            _READS,
            **_options("list", "all", "name", "limit"),
        ),
        _tool(
            "answer",
            "Answer what a blocked Session asks. Allow only what your user would let you do"
            " yourself; otherwise ask them.",
            _ACTS,
            "session",
            "request",
            session=_SESSION,
            decision={"enum": ["allow", "deny"]},
            **_options("answer", "request", "reason", "text"),
        ),
        _tool(
            "cancel",
            f"{COMMANDS['cancel'].summary}. {COMMANDS['cancel'].notes}",
            _ENDS,
            "session",
            session=_SESSION,
            **_options("cancel", "queued"),
        ),
        _tool(
            "stop",
            "End the processes of a Session that you kept. `delegate` can still resume it.",
            _ENDS,
            "session",
            session=_SESSION,
        ),
    ]
