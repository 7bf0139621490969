"""Deciding whether a gated tool call may run."""

from attrs import evolve

from dlgt.agent.entries import Json
from dlgt.agent.tools.tool import ToolError
from dlgt.agent.wire.exchange import Fault
from dlgt.protocol.replies import Approval, Cause
from dlgt.protocol.verdict import judge_prompt, read_verdict
lazy from dlgt.agent.turn import Turn

_OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "deny", "name": "Deny", "kind": "reject_once"},
]


async def approve(turn: Turn, name: str, call: Json) -> None:
    """Raises unless it may. What the judge cannot decide is asked. `call` is in ACP's form."""
    settings = turn.session.settings
    if settings.approval is Approval.FULL or name not in settings.options.approve:
        return
    verdict = await _judge(turn, name, call) if settings.approval is Approval.AUTO else None
    is_allowed, reason = verdict or await _ask(turn, call)
    if not is_allowed:
        raise ToolError(f"The call was denied, and did not run. {reason}".strip())


async def _judge(turn: Turn, name: str, call: Json) -> tuple[bool, str] | None:
    settings = turn.session.settings
    request = {"tool": name, "arguments": call["rawInput"], "workspace": str(settings.cwd)}
    if "path" in call["rawInput"]:
        request["resolved_path"] = call["title"]
    try:
        prompt = judge_prompt(request, turn.context.task(), settings.options.judge_note)
        judge = evolve(settings.choose(settings.options.judge), effort=None)
        answer = await turn.consult(judge, prompt)
    except ValueError:
        return None
    except Fault as fault:
        if fault.failure.code is Cause.BUDGET_EXCEEDED:
            raise
        return None
    return read_verdict(answer)


async def _ask(turn: Turn, call: Json) -> tuple[bool, str]:
    link = turn.session.link
    answer = await link.call("session/request_permission", toolCall=call, options=_OPTIONS)
    reason = (answer.get("_meta") or {}).get("reason") or ""
    return answer["outcome"].get("optionId") == "allow", reason
