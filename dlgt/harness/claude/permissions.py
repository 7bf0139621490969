"""Claude Code's requests for permission, and its questions.

Its PermissionRequest hook stays open while the dialog shows, and the first answer wins. A reply
belongs to one hook, so it cannot land on another dialog, as a key could. A subagent's dialog
is different in 2.1.358: it is not shown until the hook has returned.
"""

from collections.abc import Callable

import trio
from attrs import define, field

from dlgt.changes import Changes
from dlgt.harness.claude.reports import Hook, StatusLevel, ToolUse
from dlgt.harness.interface import Decision, Request
from dlgt.protocol.replies import Blocker, RequestKind

_KINDS: dict[str, RequestKind] = {"AskUserQuestion": "question", "ExitPlanMode": "plan"}
_LAG_SECONDS = 2.0


@define(eq=False)
class _Asked:
    tool: ToolUse
    is_subagents: bool
    request: Request = field(init=False)
    decision: Decision | None = None
    over: trio.Event = field(factory=trio.Event)


class Permissions:
    def __init__(self, changes: Changes, level: Callable[[], StatusLevel]) -> None:
        self._changes = changes
        self._level = level
        self._open: list[_Asked] = []
        # The one whose dialog is up. It stays so after our answer, until the dialog goes.
        self._showing: _Asked | None = None

    @property
    def current(self) -> Request | None:
        if self._showing is None and self._level().blocker:
            self._showing = next((asked for asked in self._open if not asked.is_subagents), None)
        return self._showing.request if self._showing else None

    @property
    def unshown(self) -> Request | None:
        return next((asked.request for asked in self._open if asked.is_subagents), None)

    def show_all(self) -> None:
        """For a person who has attached. Only they can answer a subagent's request after this."""
        for asked in [asked for asked in self._open if asked.is_subagents]:
            self._retire(asked)

    @property
    def is_asking(self) -> bool:
        return bool(self._open)

    async def hold(self, hook: Hook) -> dict[str, object]:
        """Returns the hook's reply, once there is an answer or no more need for one."""
        assert hook.tool
        asked = _Asked(hook.tool, is_subagents=hook.agent_id is not None)

        async def answer(decision: Decision) -> None:
            asked.decision = decision
            self._retire(asked)
            # The next dialog may be reported in the very same words, and so not at all.
            if not await self._changes.until(lambda: self._showing is not asked, _LAG_SECONDS):
                self.dialog_changed()

        blocker = Blocker(_KINDS.get(hook.tool.name, "permission"), hook.tool.summary)
        detail = {"tool": hook.tool.name, "input": hook.tool.input}
        asked.request = Request(blocker, detail, answer, hook.tool.summary)
        self._open.append(asked)
        self._changes.notify()
        try:
            await asked.over.wait()
        finally:
            self._retire(asked)
        return _reply(asked.tool, asked.decision) if asked.decision else {}

    def _retire(self, asked: _Asked) -> None:
        if asked in self._open:
            self._open.remove(asked)
        asked.over.set()
        self._changes.notify()

    def dialog_changed(self) -> None:
        """If a person has answered, Claude Code leaves the hook open and does not say so."""
        if self._showing:
            self._retire(self._showing)
            self._showing = None
            self._changes.notify()

    def settled(self, tools: list[ToolUse] | None = None) -> None:
        """These calls have ended, or all have. Another hook may have answered for them."""
        for asked in list(self._open):
            if tools is None or any(tool.input == asked.tool.input for tool in tools):
                self._retire(asked)


def _reply(tool: ToolUse, decision: Decision) -> dict[str, object]:
    verdict: dict[str, object] = {"behavior": "allow"}
    if not decision.allow:
        verdict = {"behavior": "deny", "message": decision.text or "The request was denied."}
    elif tool.name == "AskUserQuestion":
        answers = {asked["question"]: decision.text for asked in tool.input["questions"]}
        verdict["updatedInput"] = tool.input | {"answers": answers}
    elif tool.name == "ExitPlanMode":  # a bare allow does nothing
        verdict["updatedInput"] = tool.input
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": verdict}}
