"""Grok. Every quirk here was seen in 1.0.41."""

import contextlib
import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from dlgt.core.inputs import Finished
from dlgt.core.spec import Spec
from dlgt.harness.acp import settings
from dlgt.harness.acp.dialect import Dialect, as_text
from dlgt.harness.acp.execution import Execution
from dlgt.harness.acp.messages import count_of, dig, objects, text_of
from dlgt.harness.acp.requests import Question
from dlgt.harness.acp.worker import LAG_SECONDS, AcpWorker
from dlgt.harness.interface import (
    Conversation,
    Decision,
    HarnessError,
    Prompt,
    Unsupported,
    Workplace,
)
from dlgt.jsonrpc import Incoming, Json, Reply, RpcError
from dlgt.protocol.replies import Ability, Approval, Cause, Failure, Status, Usage

# A slow command that Grok has moved to the background holds the execution for this long. It may
# be a server, which never ends.
_SLOW_COMMAND_SECONDS = 600
_TICKS_PER_USD = 10**10
_STEERING = "steering"
_PROMPTED = "dlgt-"
# A file that spells a letter as an escape, or is too long to read, may be hiding such a mode.
_LOOSE_CLAUDE_MODE = re.compile(
    rb'"defaultMode"\s*:\s*"(bypassPermissions|acceptEdits)"|\\u00[4-7]'
)
_MAX_SETTINGS_BYTES = 2**20
_CUT_OFF = Failure(Cause.PROVIDER_ERROR, "the model's stream ended before its answer did")


class Grok(Dialect):
    abilities = (
        *(Ability.RESUME, Ability.STEER, Ability.NOTE, Ability.FORK, Ability.ANSWER),
        *(Ability.INSTRUCTIONS, Ability.EFFORT, Ability.USAGE),
    )
    approvals: ClassVar[dict[str, str]] = {
        "auto": "its auto mode: a classifier judges the calls that look risky",
        "manual": "it asks",
        "full": "always-approve mode",
    }
    reports_cost = True
    reports_retries = True
    reason_key = "followup_message"

    def __init__(self, title: str, arguments: Sequence[str], spec: Spec, workplace: Workplace):
        super().__init__(title, arguments, spec, workplace)
        self._last_turn = ""
        self._is_cut_off = False
        self._has_schedules = False
        # Each running background command, and when its execution began.
        self._commands: dict[str, float] = {}

    def environment(self) -> dict[str, str]:
        variables = {
            "GROK_DISABLE_AUTOUPDATER": "1",
            # Each is a further model call, for a line in a TUI that nobody sees.
            "GROK_TURN_SUMMARY": "0",
            "GROK_TITLE_REFRESH": "0",
            "GROK_ASK_USER_QUESTION_TIMEOUT_ENABLED": "0",
        }
        if self.spec.model:  # or the prompt also goes to xAI's own model, for a title
            variables["GROK_SESSION_SUMMARY_MODEL"] = self.spec.model
        if self.spec.approval is not Approval.FULL and self._claude_settings_are_loose():
            variables["_GROK_CLAUDE_MARKER_OVERRIDE"] = "1"  # ignore those files
        return variables

    def _claude_settings_are_loose(self) -> bool:
        """Grok obeys Claude Code's `defaultMode`, even over its own flags."""
        home = Path(self.workplace.environment.get("HOME") or Path.home())
        for folder in (home, self.spec.cwd, *self.spec.cwd.parents):
            for name in ("settings.json", "settings.local.json"):
                with contextlib.suppress(OSError):
                    if (path := folder / ".claude" / name).is_file():
                        is_huge = path.stat().st_size > _MAX_SETTINGS_BYTES
                        if is_huge or _LOOSE_CLAUDE_MODE.search(path.read_bytes()):
                            return True
        return False

    def session_params(self) -> Json:
        # Both are given, since one that is left out comes from the user's config.
        meta: Json = {
            "yoloMode": self.spec.approval is Approval.FULL,
            "autoMode": self.spec.approval is Approval.AUTO,
        }
        meta |= {"rules": self.spec.instructions} if self.spec.instructions else {}
        return super().session_params() | {"_meta": meta}

    async def open(self, conversation: Conversation | None) -> Json:
        """Grok files a conversation under its directory."""
        if conversation and conversation.fork:
            source = await self.directory_of(conversation.id) or str(self.spec.cwd)
            params = {"sourceSessionId": conversation.id, "sourceCwd": source}
            copy = await self.connection.peer.call(
                "_x.ai/session/fork", params | {"newCwd": str(self.spec.cwd)}
            )
            conversation = Conversation(text_of(copy, "newSessionId"))
        try:
            return await super().open(conversation)
        except RpcError as refusal:
            if not conversation or dig(refusal.data, "code") != "FS_NOT_FOUND":
                raise
            if directory := await self.directory_of(conversation.id):
                raise Unsupported(f"can resume that conversation only in {directory}") from None
            raise HarnessError(f"has no conversation {conversation.id}") from None

    async def models(self) -> list[Json]:
        """Its greeting lists them, so no conversation is left behind."""
        state = dig(self.connection.greeting, "_meta", "modelState")
        efforts = {
            text_of(model, "modelId"): objects(dig(model, "_meta", "reasoningEfforts"))
            for model in objects(dig(state, "availableModels"))
        }
        return [
            model | {"efforts": [text_of(e, "value") for e in efforts.get(model["id"], ())]}
            for model in settings.models_of({"models": state})
        ]

    def prompt_params(self, prompt: Prompt, notes: list[str]) -> Json:
        # Unless it is verbatim, most of a long prompt is left in a file for the model to read.
        meta = {"promptId": f"{_PROMPTED}{uuid.uuid4()}", "verbatim": True}
        return super().prompt_params(prompt, notes) | {"_meta": meta}

    def message_id(self, params: Json) -> object:
        return dig(params, "_meta", "streamStartMs")

    def on_message(self, message: Incoming, worker: AcpWorker) -> bool:
        if message.id is not None or not message.method.startswith("_x.ai/"):
            return False
        update, is_own = message.params.get("update"), worker.is_own(message)
        if is_own and (turn := text_of(message.params, "runningPromptId")):
            self._on_running(turn, worker)
        elif isinstance(update, dict):
            self._track_background(update, worker.active)
            if worker.active:
                self._on_update(update, worker.active, is_own)
        return True

    def _on_running(self, turn: str, worker: AcpWorker) -> None:
        """A task's end, a schedule or a late steer starts a turn that no prompt asked for."""
        if turn != self._last_turn and not turn.startswith(_PROMPTED):
            execution = worker.join_or_begin()
            execution.start_afresh()
            execution.hold(turn)
            execution.release(_STEERING)
            if execution.is_canceling:
                self.cancel(execution)
        self._last_turn = turn

    def _track_background(self, update: Json, execution: Execution | None) -> None:
        match update.get("sessionUpdate"):
            case "task_backgrounded" if execution:
                task = text_of(update, "task_id")
                self._commands[task] = execution.began_at
                # One that the model has asked to run there has an id of its own.
                if task == update.get("tool_call_id"):
                    execution.hold(task, _SLOW_COMMAND_SECONDS)
            case "task_completed":
                task = text_of(update, "task_snapshot", "task_id")
                self._commands.pop(task, None)
                if execution and task in execution.holds:
                    self._await_wake(execution, task, f"task-completed-{task}", update)
            case "scheduled_task_created":
                self._has_schedules = True

    def _await_wake(self, execution: Execution, key: str, turn: str, update: Json) -> None:
        if update.get("will_wake") and turn != self._last_turn:
            execution.hold(turn, LAG_SECONDS)
        execution.release(key)

    def _on_update(self, update: Json, execution: Execution, is_own: bool) -> None:
        subagent = text_of(update, "subagent_id")
        match update.get("sessionUpdate"):
            case "response_completed":
                execution.spend(_usage_of(update.get("usage")))
                if is_own:
                    # A stream that breaks off is taken as complete, and only this shows it.
                    self._is_cut_off = "usage" not in update
                    execution.release(_STEERING)
            case "retry_state" if is_own and update.get("type") == "retrying":
                execution.retry(text_of(update, "reason"))
            case "subagent_spawned":
                execution.hold(subagent)
            case "subagent_finished":
                self._await_wake(execution, subagent, f"subagent-completed-{subagent}", update)
            case "turn_completed" if is_own:
                if ticks := count_of(update.get("usage"), "costUsdTicks"):
                    execution.spend(Usage(cost_usd=ticks / _TICKS_PER_USD))
                if (turn := text_of(update, "prompt_id")) in execution.holds:
                    execution.end_message()
                    execution.ending = self.ending(_as_reply(update), execution)
                    execution.release(turn)

    def usage_in(self, result: Json, execution: Execution) -> Usage | None:
        """Each call has been counted as it ended, subagents' too."""
        return None

    def failure_in(self, error: RpcError) -> Failure:
        failure = super().failure_in(error)
        if dig(error.data, "error_kind") == "max_tokens_truncation":
            return Failure(Cause.OUTPUT_LIMIT, failure.message, "max_tokens_truncation")
        return failure

    def ending(self, reply: Reply, execution: Execution) -> Finished:
        ending = super().ending(reply, execution)
        is_cut_off, self._is_cut_off = self._is_cut_off, False
        if is_cut_off and ending.status is Status.COMPLETED:
            return execution.finished(Status.FAILED, _CUT_OFF)
        return ending

    def question_in(self, request: Incoming) -> Question | None:
        if request.method == "_x.ai/ask_user_question":
            return _questions(request.params)
        return _plan(request.params) if request.method == "_x.ai/exit_plan_mode" else None

    async def steer(self, text: str, worker: AcpWorker) -> bool:
        """One that comes too late for its turn gets a turn of its own, which is waited for."""
        assert worker.active
        execution, asking = worker.active, object()
        execution.hold(asking)
        try:
            params = {"sessionId": self.session_id, "text": as_text(text)}
            await self.connection.peer.call("_x.ai/interject", params)
            execution.hold(_STEERING, LAG_SECONDS)
        except RpcError:
            return False
        finally:
            execution.release(asking)
        return True

    def cancel(self, execution: Execution) -> None:
        """That ends subagents, but not background commands."""
        super().cancel(execution)
        execution.release(_STEERING)
        for task in [task for task, at in self._commands.items() if at == execution.began_at]:
            del self._commands[task]
            execution.hold(task, LAG_SECONDS)
            params = {"sessionId": self.session_id, "taskId": task}
            self.connection.peer.request("_x.ai/task/kill", params, lambda reply: None)

    async def has_background_work(self) -> bool:
        return bool(self._commands) or self._has_schedules


def _usage_of(counts: object) -> Usage | None:
    if not isinstance(counts, dict):
        return None
    cached = count_of(counts, "cache_read_input_tokens")
    fresh = count_of(counts, "input_tokens") + count_of(counts, "cache_creation_input_tokens")
    return Usage(fresh + cached, cached, count_of(counts, "output_tokens"))


def _as_reply(completion: Json) -> Reply:
    """How a turn would have been replied to, had a prompt started it."""
    if (reason := text_of(completion, "stop_reason")) in ("error", "rate_limit"):
        return RpcError(0, text_of(completion, "agent_result") or reason, completion)
    return {"stopReason": reason}


def _questions(params: Json) -> Question:
    questions = objects(params.get("questions"))
    texts = [text_of(question, "question") for question in questions]

    def reply_for(decision: Decision | None) -> Json:
        if decision and decision.allow and decision.text:
            return {"outcome": "accepted", "answers": {text: [decision.text] for text in texts}}
        return {"outcome": "cancelled"}

    def with_options(question: Json) -> str:
        labels = " / ".join(text_of(option, "label") for option in objects(question.get("options")))
        return f"{text_of(question, 'question')} ({labels})"

    summary, tool_id = "\n".join(map(with_options, questions)), text_of(params, "toolCallId")
    return Question("question", summary, {"questions": questions}, reply_for, tool_id)


def _plan(params: Json) -> Question:
    plan = text_of(params, "planContent") or "leave plan mode"

    def reply_for(decision: Decision | None) -> Json:
        if decision and decision.allow:
            return {"outcome": "approved"}
        return {"outcome": "cancelled", "feedback": decision and decision.text}

    return Question("plan", plan, {}, reply_for, text_of(params, "toolCallId"))
