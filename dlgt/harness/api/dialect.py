"""ACP as the built-in agent speaks it. `dlgt/agent/server.py` is the other end."""

import os
import shutil
import sysconfig
from collections.abc import Callable, Mapping

import trio

from dlgt.agent.providers import MODEL_VARIABLE, key_variables, needed_variables, read_providers
from dlgt.core.spec import Spec
from dlgt.harness.acp.connection import Connection
from dlgt.harness.acp.dialect import Dialect
from dlgt.harness.acp.execution import Execution
from dlgt.harness.acp.messages import dig
from dlgt.harness.acp.worker import AcpWorker
from dlgt.harness.api.shared import TITLE, SharedWorker
from dlgt.harness.api.terminals import Terminals
from dlgt.harness.interface import Conversation, Prompt, Site
from dlgt.jsonrpc import Incoming, Json, Reply, RpcError
from dlgt.process.tree import Command
from dlgt.protocol.errors import invalid
from dlgt.protocol.replies import Cause, Failure, Usage


def launch_settings(spec: Spec, environment: Mapping[str, str]) -> Json:
    """What `dlgt.agent.settings` reads."""
    if not (model := spec.model or environment.get(MODEL_VARIABLE)):
        raise invalid(
            "the api Harness needs a model",
            hint=f"give --model PROVIDER/MODEL or set {MODEL_VARIABLE}; see `dlgt models`",
        )
    tables = spec.config.get("providers", {})
    return {
        "model": model,
        "effort": spec.effort,
        "approval": spec.approval,
        "instructions": spec.instructions,
        "options": spec.options,
        "providers": tables,
        "environment": needed_variables(read_providers(tables), environment),
    }


def provider_keys(spec: Spec, environment: Mapping[str, str]) -> dict[str, str]:
    names = key_variables(read_providers(spec.config.get("providers", {})))
    return {name: environment[name] for name in names if name in environment}


class BuiltIn(Dialect):
    reason_key = "reason"

    def __init__(self, site: Site, shared: SharedWorker) -> None:
        super().__init__(TITLE, (), site.spec, site.workplace)
        self._session = site.session
        self._shared = shared
        self._terminals: Terminals | None = None
        self._has_left = False

    async def connect(self, tasks: trio.Nursery) -> Connection:
        return await self._shared.connect(self.workplace.host)

    async def open(self, conversation: Conversation | None) -> Json:
        meta = launch_settings(self.spec, self.workplace.environment)
        method, params = "session/new", self.session_params() | {"_meta": meta}
        if conversation:
            method = "session/fork" if conversation.fork else "session/resume"
            params["sessionId"], meta["upTo"] = conversation.id, conversation.up_to
        peer, replies, answered = self.connection.peer, list[Reply](), trio.Event()

        def on_reply(reply: Reply) -> None:
            replies.append(reply)
            answered.set()
            if self._has_left and isinstance(reply, dict) and method != "session/resume":
                peer.notify("session/delete", reply)  # nobody has heard of it

        peer.request(method, params, on_reply)
        await answered.wait()
        if isinstance(replies[0], RpcError):
            raise replies[0]
        return replies[0]

    async def configure(self, opened: Json) -> str | None:
        return self.spec.model or self.workplace.environment[MODEL_VARIABLE]

    def prompt_params(self, prompt: Prompt, notes: list[str]) -> Json:
        """The agent has no commands of its own, so no prompt needs framing."""
        return {
            "sessionId": self.session_id,
            "prompt": [{"type": "text", "text": prompt.text}],
            "_meta": {
                "execution": self._session.execution_seq,
                "notes": notes,
                "model": prompt.model,
                "effort": prompt.effort,
                "tokenLimit": prompt.token_limit,
            },
        }

    def on_message(self, message: Incoming, worker: AcpWorker) -> bool:
        peer = self.connection.peer
        if message.method.startswith("terminal/"):
            if not self._terminals:
                self._terminals = Terminals(peer, self.workplace.processes, worker.tasks)
            self._terminals.serve(message, self._session.execution_seq, self._command)
        elif message.method == "_dlgt/take_notes":
            peer.reply(message, {"notes": self._session.take_notes()})
        elif message.method == "_dlgt/retrying" and worker.active:
            worker.active.retry(message.params["reason"])
        elif message.method == "_dlgt/spent" and worker.active:
            worker.active.spend(Usage(**message.params["usage"]))
        else:
            return False
        return True

    def _command(self, argv: list[str]) -> Command:
        keys = provider_keys(self.spec, launched := self.workplace.environment)
        environment = {name: value for name, value in launched.items() if name not in keys}
        path = environment.get("PATH", os.defpath)
        if not shutil.which("dlgt", path=path):  # so that the agent can delegate
            environment["PATH"] = os.pathsep.join([path, sysconfig.get_path("scripts")])
        program = shutil.which(argv[0], path=path) or "/bin/sh"
        return Command([os.path.abspath(program), *argv[1:]], self.spec.cwd, environment)

    def failure_in(self, error: RpcError) -> Failure:
        if failure := dig(error.data, "failure"):
            return Failure(Cause(failure["code"]), failure["message"], failure["provider_code"])
        return Failure(Cause.INTERNAL, error.message)

    async def steer(self, text: str, worker: AcpWorker) -> bool:
        params = {"sessionId": self.session_id, "text": text}
        return bool((await self.connection.peer.call("_dlgt/steer", params))["joined"])

    async def pass_notes(self, take: Callable[[], list[str]], worker: AcpWorker) -> None:
        """They stay with the Session until a model call or a prompt is there to take them."""
        if worker.active:
            self.connection.peer.notify("_dlgt/notes_wait", {"sessionId": self.session_id})

    async def end_commands(self, execution: Execution) -> None:
        if self._terminals:
            await self._terminals.end_execution(self._session.execution_seq)

    async def has_background_work(self) -> bool:
        return bool(self._terminals and self._terminals.alive)

    async def wind_down(self) -> None:
        """`leave` does it, however the launch ends."""

    def leave(self) -> None:
        self._has_left = True
        if self.session_id:
            self.connection.peer.notify("session/close", {"sessionId": self.session_id})
