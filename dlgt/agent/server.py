"""The agent's end of ACP."""

import contextlib
import traceback
from collections.abc import Awaitable, Callable

import trio
from attrs import asdict

import dlgt
from dlgt.agent.catalog import read_catalog
from dlgt.agent.clients import Clients
from dlgt.agent.commands import Commands
from dlgt.agent.entries import Said
from dlgt.agent.history import History
from dlgt.agent.link import Link
from dlgt.agent.session import Session
from dlgt.agent.settings import DIALECT, Settings, read_settings
from dlgt.agent.turn import Turn
from dlgt.agent.wire.exchange import Fault
from dlgt.changes import Changes
from dlgt.jsonrpc import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    Incoming,
    Json,
    Peer,
    RpcError,
)
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Cause, Failure

_GREETING = {
    "protocolVersion": 1,
    "agentInfo": {"name": "dlgt", "version": dlgt.__version__},
    "agentCapabilities": {"sessionCapabilities": {"resume": {}, "fork": {}, "close": {}}},
    "_meta": {"dialect": DIALECT},
}
# The rest of a handler's work, which may wait.
Later = Callable[[], Awaitable[Json]]


class Server:
    """A handler runs as its message arrives, so that a cancel or a steer finds its turn."""

    def __init__(self, read_fd: int, write_fd: int, history: History, clients: Clients) -> None:
        self._peer = Peer(read_fd, write_fd, self._on_message)
        self._history = history
        self._clients = clients
        self._sessions: dict[str, Session] = {}
        self._tasks: trio.Nursery
        self._handlers: dict[str, Callable[[Json], Json | Later]] = {
            "initialize": lambda params: _GREETING,
            "session/new": self._new,
            "session/resume": self._resume,
            "session/fork": self._fork,
            "session/prompt": self._prompt,
            "session/cancel": self._cancel,
            "session/close": self._close,
            "session/delete": self._delete,
            "_dlgt/steer": self._steer,
            "_dlgt/notes_wait": self._notes_wait,
            "_dlgt/models": self._models,
        }

    async def run(self) -> None:
        async with trio.open_nursery() as self._tasks:
            self._tasks.start_soon(self._history.store.run)
            await self._peer.run()
            self._tasks.cancel_scope.cancel()

    def _on_message(self, message: Incoming) -> None:
        try:
            if message.method not in self._handlers:
                raise RpcError(METHOD_NOT_FOUND, "Method not found")
            reply = self._handlers[message.method](message.params)
        except Exception as error:
            self._reply(message, _as_rpc_error(error))
        else:
            if callable(reply):
                self._tasks.start_soon(self._finish, message, reply)
            else:
                self._reply(message, reply)

    async def _finish(self, message: Incoming, later: Later) -> None:
        try:
            self._reply(message, await later())
        except Exception as error:
            self._reply(message, _as_rpc_error(error))

    def _reply(self, message: Incoming, reply: Json | RpcError) -> None:
        if message.id is not None:
            self._peer.reply(message, reply)

    def _find(self, params: Json) -> Session:
        if not (session := self._sessions.get(params["sessionId"])):
            raise RpcError(INVALID_PARAMS, "that session is not open")
        return session

    def _new(self, params: Json) -> Later:
        return self._opening(params, self._history.create)

    def _resume(self, params: Json) -> Later:
        return self._opening(params, lambda: self._history.find(params["sessionId"]))

    def _fork(self, params: Json) -> Later:
        up_to = params["_meta"].get("upTo")
        return self._opening(params, lambda: self._history.fork(params["sessionId"], up_to))

    def _opening(self, params: Json, conversation: Callable[[], Awaitable[str]]) -> Later:
        settings = read_settings(params["cwd"], params["_meta"])

        async def later() -> Json:
            self._host(name := await conversation(), settings)
            return {"sessionId": name}

        return later

    def _host(self, name: str, settings: Settings) -> None:
        self._close({"sessionId": name})
        link, changes = Link(self._peer, name), Changes()
        commands = Commands(link, self._tasks, changes)
        self._sessions[name] = Session(
            name, settings, link, self._history, self._clients, commands, changes
        )

    def _prompt(self, params: Json) -> Later:
        session, meta = self._find(params), params.get("_meta", {})
        if session.turn:
            raise RpcError(INVALID_PARAMS, "a turn is running")
        model = session.settings.choose(meta.get("model"), meta.get("effort"))
        said = [Said(note, "note") for note in meta.get("notes", ())]
        said.append(Said("".join(block["text"] for block in params["prompt"])))
        session.turn = turn = Turn(session, meta.get("execution", 0), meta.get("tokenLimit"))

        async def later() -> Json:
            try:
                with turn.scope:
                    await turn.run(said, model)
            finally:
                session.turn = None
                if turn.steers:  # they were accepted, so the next turn has them
                    await self._history.append(session.id, turn.execution, turn.steers)
            return {"stopReason": "cancelled" if turn.scope.cancelled_caught else "end_turn"}

        return later

    def _cancel(self, params: Json) -> Json:
        if turn := self._find(params).turn:
            turn.scope.cancel()
        return {}

    def _close(self, params: Json) -> Json:
        with contextlib.suppress(RpcError):
            self._cancel(params)
            self._sessions.pop(params["sessionId"]).commands.abandon()
        return {}

    def _delete(self, params: Json) -> Later:
        self._close(params)

        async def later() -> Json:
            await self._history.delete(params["sessionId"])
            return {}

        return later

    def _steer(self, params: Json) -> Json:
        turn = self._find(params).turn
        return {"joined": turn is not None and turn.steer(params["text"])}

    def _notes_wait(self, params: Json) -> Json:
        if turn := self._find(params).turn:
            turn.has_notes = True
        return {}

    def _models(self, params: Json) -> Later:
        return lambda: read_catalog(self._clients, params["providers"], params["environment"])


def _as_rpc_error(error: BaseException) -> RpcError:
    """A failure ends one request, and never the worker."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    match error:
        case RpcError():
            return error
        case Fault():
            failure = error.failure
        case DlgtError():
            cause = Cause.INTERNAL if error.code == "STORE_UNAVAILABLE" else Cause.PROMPT_REJECTED
            failure = Failure(cause, error.message)
        case _:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{type(error).__name__} in {place.name}, line {place.lineno}"
            failure = Failure(Cause.INTERNAL, f"a fault in dlgt's agent ({where})")
    return RpcError(INTERNAL_ERROR, failure.message, {"failure": asdict(failure)})
