"""The app-server's requests, and the replies that answer them."""

import shlex
from collections.abc import Awaitable, Callable
from typing import Any

from dlgt.harness.interface import Decision, Request
from dlgt.protocol.replies import Blocker, RequestKind

Json = dict[str, Any]

_APPROVALS = ("item/commandExecution/requestApproval", "item/fileChange/requestApproval")


def as_typed(command: str) -> str:
    """Codex reports a command inside the shell call that runs it."""
    try:
        shell, flag, script = shlex.split(command)
    except ValueError:
        return command
    is_wrapper = shell in ("/bin/bash", "/bin/zsh", "/bin/sh", "/usr/bin/bash", "/usr/bin/zsh")
    return script if is_wrapper and flag in ("-c", "-lc") else command


def request_of(
    method: str,
    params: Json,
    changes: list[Json],
    reply: Callable[[Json, Decision], Awaitable[None]],
) -> Request:
    """`changes` are the files of an edit, which its request does not repeat."""
    kind: RequestKind = "permission" if method.endswith("Approval") else "question"
    questions = " ".join(question["question"] for question in params.get("questions") or ())
    summary = str(
        (params.get("command") and as_typed(str(params["command"])))
        or " ".join(change["path"] for change in changes)
        or questions
        or params.get("message")
        or params.get("reason")
        or f"Codex asks: {method}"
    )
    is_form = bool((params.get("requestedSchema") or {}).get("properties"))
    if method == "mcpServer/elicitation/request" and not is_form:
        kind = "permission"

    async def answer(decision: Decision) -> None:
        result = _result(method, params, decision)
        assert result is not None
        await reply(result, decision)

    can_answer = not is_form and _result(method, params, Decision(False)) is not None
    detail = {"method": method, **params} | ({"changes": changes} if changes else {})
    return Request(Blocker(kind, summary), detail, answer if can_answer else None, summary)


def _result(method: str, params: Json, decision: Decision) -> Json | None:
    verdict = "accept" if decision.allow else "decline"
    if method in _APPROVALS:
        return {"decision": verdict}
    if method == "item/permissions/requestApproval":
        return {"permissions": params["permissions"] if decision.allow else {}}
    if method == "mcpServer/elicitation/request":
        return {"action": verdict, "content": {} if decision.allow else None}
    if method == "item/tool/requestUserInput":
        asked = params["questions"] if decision.allow else ()
        return {"answers": {question["id"]: {"answers": [decision.text]} for question in asked}}
    return None
