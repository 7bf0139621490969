"""Plain ACP. An agent that differs from it has a subclass, with one instance for each launch."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import trio

from dlgt.core.inputs import Finished
from dlgt.core.spec import Spec
from dlgt.harness.acp import messages, settings
from dlgt.harness.acp.connection import Connection
from dlgt.harness.acp.execution import Execution
from dlgt.harness.acp.messages import objects, text_of
from dlgt.harness.acp.process import AgentProcess
from dlgt.harness.acp.requests import Question
from dlgt.harness.interface import Conversation, HarnessError, Prompt, Unsupported, Workplace
from dlgt.jsonrpc import Incoming, Json, Reply, RpcError
from dlgt.process.tree import Command
from dlgt.protocol.replies import Ability, Approval, Cause, Failure, Status, Usage
lazy from dlgt.harness.acp.worker import AcpWorker

_FRAMING_LINE = "Task:\n"
_STOPS = {
    "max_tokens": Failure(Cause.OUTPUT_LIMIT, "the answer reached the limit on output tokens"),
    "max_turn_requests": Failure(Cause.PROVIDER_ERROR, "the agent reached its limit on calls"),
    "refusal": Failure(Cause.PROMPT_REJECTED, "the model refused to go on"),
}
_ASKING_MODES = ("default", "ask")


def as_text(prompt: str) -> str:
    """Agents run a prompt that starts with `/` as a command, and Gemini CLI 0.72.0 one with `$`."""
    return _FRAMING_LINE + prompt if prompt.lstrip(" \t\r\n\ufeff").lstrip()[:1] in "/$" else prompt


class Dialect:
    abilities: ClassVar[Sequence[Ability]] = (
        Ability.RESUME,
        Ability.MOVE,
        Ability.FORK,
        Ability.ANSWER,
        Ability.EFFORT,
    )
    approvals: ClassVar[dict[str, str]] = {
        "auto": "whatever it asks waits for an answer",
        "manual": "whatever it asks waits for an answer",
        "full": "whatever it asks is allowed",
    }
    reports_cost: ClassVar[bool] = False
    reports_retries: ClassVar[bool] = False
    # The key in a permission reply's `_meta` that takes the reason for a denial to the model.
    reason_key: ClassVar[str | None] = None

    def __init__(self, title: str, arguments: Sequence[str], spec: Spec, workplace: Workplace):
        self.title = title
        self.spec = spec
        self.workplace = workplace
        self.session_id = ""
        self.connection: Connection
        # None where the connection is shared.
        self.process: AgentProcess | None = None
        self._arguments = arguments

    def environment(self) -> dict[str, str]:
        """What to add to the launch environment."""
        return {}

    async def connect(self, tasks: trio.Nursery) -> Connection:
        """`tasks` lasts as long as the launch."""
        argv = [self.workplace.executable, *self._arguments]
        command = Command(argv, self.spec.cwd, {**self.workplace.environment, **self.environment()})
        self.process = AgentProcess(self.title, command, self.workplace.processes)
        connection: Connection = await tasks.start(self.process.run, {})
        return connection

    def failure(self, what: str) -> HarnessError:
        return self.process.failure(what) if self.process else HarnessError(f"{self.title} {what}")

    def session_params(self) -> Json:
        """For `session/new`, `load`, `resume` and `fork`."""
        return {"cwd": str(self.spec.cwd), "mcpServers": []}

    async def open(self, conversation: Conversation | None) -> Json:
        """Returns the agent's reply, with `sessionId`."""
        call, offers = self.connection.peer.call, self.connection.offers
        if conversation is None:
            return await call("session/new", self.session_params())
        params = self.session_params() | {"sessionId": conversation.id}
        if conversation.fork:
            if not offers("fork"):
                raise Unsupported("cannot fork a conversation")
            return await call("session/fork", params)
        if not self.can_resume:
            raise Unsupported("cannot resume a conversation")
        method = "session/resume" if offers("resume") else "session/load"
        return await call(method, params) | {"sessionId": conversation.id}

    @property
    def can_resume(self) -> bool:
        return self.connection.offers("resume") or self.connection.offers("load")

    async def configure(self, opened: Json) -> str | None:
        """Apply the Session's choices, which not every agent keeps. Returns the model."""
        wanted = {settings.MODEL: self.spec.model, settings.EFFORT: self.spec.effort}
        if self.spec.approval is not Approval.FULL and (
            mode := settings.find(opened, settings.MODE)
        ):
            wanted[settings.MODE] = self.asking_mode(list(mode.choices))
        for category, value in wanted.items():
            if value:
                await settings.choose(
                    self.connection.peer, self.session_id, opened, category, value
                )
        model = settings.find(opened, settings.MODEL)
        return self.spec.model or (model.current if model else None)

    def asking_mode(self, offered: list[str]) -> str | None:
        return next((mode for mode in _ASKING_MODES if mode in offered), None)

    async def directory_of(self, session_id: str) -> str | None:
        """Where the agent says that a conversation took place."""
        params: Json = {}
        while self.connection.offers("list"):
            page = await self.connection.peer.call("session/list", params)
            for listed in objects(page.get("sessions")):
                if listed.get("sessionId") == session_id:
                    return text_of(listed, "cwd")
            if not page.get("nextCursor"):
                break
            params = {"cursor": page["nextCursor"]}
        return None

    async def models(self) -> list[Json]:
        return settings.models_of(await self.open(None))

    def prompt_params(self, prompt: Prompt, notes: list[str]) -> Json:
        text = "".join(f"Note:\n{note}\n\n" for note in notes) + prompt.text
        return {"sessionId": self.session_id, "prompt": [{"type": "text", "text": as_text(text)}]}

    def message_id(self, params: Json) -> object:
        """A chunk with another id starts a new message."""
        return text_of(params, "update", "messageId")

    def on_message(self, message: Incoming, worker: AcpWorker) -> bool:
        """See a message before the worker does. True means that it has been dealt with."""
        return False

    def question_in(self, request: Incoming) -> Question | None:
        """For a request other than `session/request_permission` that waits for a decision."""
        return None

    def usage_in(self, result: Json, execution: Execution) -> Usage | None:
        """What a prompt's result adds to the execution's usage."""
        return messages.usage_of(result.get("usage"))

    def failure_in(self, error: RpcError) -> Failure:
        return messages.failure_of(error)

    def ending(self, reply: Reply, execution: Execution) -> Finished:
        if isinstance(reply, RpcError):
            return execution.finished(Status.FAILED, self.failure_in(reply))
        if (reason := text_of(reply, "stopReason")) == "end_turn":
            return execution.finished(Status.COMPLETED)
        if reason == "cancelled":
            return execution.finished(Status.CANCELED)
        unknown = Failure(Cause.PROVIDER_ERROR, f"the agent stopped for the reason {reason!r}")
        return execution.finished(Status.FAILED, _STOPS.get(reason, unknown))

    async def steer(self, text: str, worker: AcpWorker) -> bool:
        """With Ability.STEER. It is called only while an execution is active."""
        return False

    async def pass_notes(self, take: Callable[[], list[str]], worker: AcpWorker) -> None:
        """Notes that are not taken here go with the next prompt.

        Steering makes the model answer again, so it is only for when a tool's result will do that.
        """
        is_due = worker.active and worker.active.tools and not worker.active.is_canceling
        if is_due and Ability.NOTE in self.abilities and (notes := take()):
            await self.steer("\n\n".join(f"Note:\n{note}" for note in notes), worker)

    def cancel(self, execution: Execution) -> None:
        """It is repeated until the execution ends."""
        self.connection.peer.notify("session/cancel", {"sessionId": self.session_id})

    async def end_commands(self, execution: Execution) -> None:
        """Kill what a canceled execution has left running."""
        if self.process:
            await self.process.program.end_commands(execution.began_at)

    async def has_background_work(self) -> bool:
        """ACP has no word for it, so only the processes can tell."""
        return self.process is not None and await self.process.program.has_commands()

    async def wind_down(self) -> None:
        if self.connection.offers("close"):
            await self.connection.peer.call("session/close", {"sessionId": self.session_id})

    def leave(self) -> None:
        """The launch is over, however it ended. A shared connection goes on."""
