"""Claude Code's messages and tool calls, from its hooks, as activity."""

from dlgt.harness.claude.reports import Hook
from dlgt.harness.interface import Reporter
from dlgt.protocol.replies import Message, ToolCall, ToolResult


class Narration:
    def __init__(self, session: Reporter) -> None:
        self._session = session
        self._lines: list[str] = []
        self._failed: set[str] = set()

    def on_hook(self, hook: Hook) -> None:
        match hook.event, hook.tool:
            case "UserPromptSubmit" | "Stop" | "StopFailure", _:
                self._lines.clear()  # the last message is in the result, and may be shown after it
            case "MessageDisplay", _:
                self._lines.append(hook.text)
                if hook.is_final:
                    self._say()
            case "PreToolUse", tool if tool:
                self._say()
                self._session.report(ToolCall(tool.id, tool.name, tool.summary, tool.input))
                self._failed.add(tool.id)
            case "PostToolUse", tool if tool:
                self._failed.discard(tool.id)
            case "PostToolBatch", _:
                for tool in hook.batch:
                    self._session.report(ToolResult(tool.id, tool.output, tool.id in self._failed))
                self._failed.clear()

    def _say(self) -> None:
        if text := "".join(self._lines).strip():
            self._session.report(Message(text))
        self._lines.clear()
