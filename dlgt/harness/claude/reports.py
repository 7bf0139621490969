"""Claude Code's reports about itself, as our types."""

import base64
import binascii
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from dlgt.protocol.replies import Blocker, Cause, Failure

# Background tasks of these kinds may run for ever, so they do not hold an execution.
_ENDLESS_TASKS = ("shell", "monitor")
# How Claude Code prompts itself when a background task ends, or a subagent reports.
OWN_PROMPTS = ("<task-notification>", "<agent-message ")
_SUBJECTS = ("command", "plan", "file_path", "notebook_path", "url", "pattern", "description")
_CAUSES = {"rate_limit": Cause.RATE_LIMITED, "authentication_failed": Cause.AUTHENTICATION_FAILED}


@frozen
class StatusLevel:
    """An OSC 7501 report. It is sent when it changes, and a short-lived one may be skipped."""

    state: str = "starting"
    kind: str = ""
    message: str = ""
    task_id: str | None = None

    @classmethod
    def parse(cls, fields: Mapping[str, str]) -> StatusLevel:
        try:
            message = base64.b64decode(fields.get("msg", "") + "==").decode(errors="replace")
        except binascii.Error, ValueError:
            message = ""
        return cls(fields.get("state", ""), fields.get("kind", ""), message, fields.get("id"))

    @property
    def is_failure(self) -> bool:
        """A rejected login is reported as blocked, though the next prompt is taken."""
        return self.state == "error" or (self.state, self.kind) == ("blocked", "auth")

    @property
    def is_at_rest(self) -> bool:
        """A turn that has started a background shell ends as "working: 1 shell still running"."""
        if self.state == "working":
            return self.message.endswith(" still running")
        return self.state in ("idle", "done") or self.is_failure

    @property
    def blocker(self) -> Blocker | None:
        if self.state != "blocked" or self.is_failure:
            return None
        if self.kind == "permission":
            return Blocker("permission", self.message)
        return Blocker("question" if self.kind == "question" else "dialog", self.message)


@frozen
class ToolUse:
    id: str
    name: str
    input: dict[str, Any]
    output: str

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> ToolUse:
        output = fields.get("tool_response", "")
        if isinstance(output, list):
            output = "\n".join(block.get("text", "") for block in output if isinstance(block, dict))
        given = dict(fields.get("tool_input") or {})
        text = output if isinstance(output, str) else ""
        return cls(fields.get("tool_use_id", ""), fields["tool_name"], given, text)

    @property
    def summary(self) -> str:
        """The command, the path, the plan or the question."""
        if self.name == "AskUserQuestion":
            return " ".join(str(asked.get("question")) for asked in self.input.get("questions", ()))
        # An MCP tool's arguments may have the same names, and mean something else.
        subject = (
            None
            if self.name.startswith("mcp__")
            else next(filter(None, map(self.input.get, _SUBJECTS)), None)
        )
        return str(subject or f"{self.name} {json.dumps(self.input, ensure_ascii=False)}")


@frozen(kw_only=True)
class Hook:
    """A hook's payload, or the status line's, which has no event name."""

    event: str | None
    session_id: str
    transcript: Path
    model: str | None
    prompt_id: str | None
    agent_id: str | None
    prompt: str
    text: str
    error: str
    awaited_tasks: frozenset[str]
    total_cost: float | None
    has_schedules: bool
    is_final: bool
    tool: ToolUse | None
    batch: list[ToolUse]

    @classmethod
    def parse(cls, payload: Mapping[str, Any]) -> Hook:
        model, tasks = payload.get("model"), payload.get("background_tasks") or ()
        return cls(
            event=payload.get("hook_event_name"),
            session_id=payload["session_id"],
            transcript=Path(payload["transcript_path"]),
            model=model.get("id") if isinstance(model, dict) else model,
            prompt_id=payload.get("prompt_id"),
            agent_id=payload.get("agent_id"),
            prompt=payload.get("prompt") or "",
            text=payload.get("last_assistant_message") or payload.get("delta") or "",
            error=payload.get("error") or "",
            awaited_tasks=frozenset(t["id"] for t in tasks if t["type"] not in _ENDLESS_TASKS),
            total_cost=(payload.get("cost") or {}).get("total_cost_usd"),
            has_schedules=bool(payload.get("session_crons")),
            is_final=bool(payload.get("final")),
            tool=ToolUse.parse(payload) if "tool_name" in payload else None,
            batch=[ToolUse.parse(call) for call in payload.get("tool_calls") or ()],
        )

    @property
    def is_notification(self) -> bool:
        return self.prompt.startswith(OWN_PROMPTS)

    @property
    def failure(self) -> Failure:
        cause = _CAUSES.get(self.error, Cause.PROVIDER_ERROR)
        return Failure(cause, self.text or self.error, self.error or None)
