"""A connection to an agent. It carries any number of conversations, and routes by `sessionId`."""

from typing import Protocol

import dlgt
from dlgt.harness.interface import HarnessError
from dlgt.jsonrpc import METHOD_NOT_FOUND, Incoming, Json, Peer, RpcError

_PROTOCOL_VERSION = 1


class Listener(Protocol):
    def on_message(self, message: Incoming) -> None:
        """A request must be replied to, now or later."""

    def on_loss(self, error: HarnessError) -> None:
        """The connection has ended."""


class Connection:
    def __init__(self, read_fd: int, write_fd: int) -> None:
        self.peer = Peer(read_fd, write_fd, self._route, mend_text=True)
        # The reply to `initialize`.
        self.greeting: Json = {}
        self.routes: dict[str, Listener] = {}
        # Whoever has the agent to itself also gets what names no route, such as a subagent's.
        self.owner: Listener | None = None
        self.loss: HarnessError | None = None
        self._listeners: set[Listener] = set()

    async def initialize(self, client_capabilities: Json) -> None:
        hello = {
            "protocolVersion": _PROTOCOL_VERSION,
            "clientCapabilities": client_capabilities,
            "clientInfo": {"name": "dlgt", "version": dlgt.__version__},
        }
        self.greeting = await self.peer.call("initialize", hello)
        if (version := self.greeting.get("protocolVersion")) != _PROTOCOL_VERSION:
            raise RpcError(0, f"it speaks ACP {version!r:.40}, and dlgt speaks {_PROTOCOL_VERSION}")

    def offers(self, method: str) -> bool:
        """Whether the agent has said that it has `session/<method>`."""
        match self.greeting.get("agentCapabilities"):
            case {"loadSession": True} if method == "load":
                return True
            case {"sessionCapabilities": dict(offered)}:
                return offered.get(method) is not None
        return False

    def join(self, listener: Listener) -> None:
        if self.loss:
            raise HarnessError(str(self.loss))
        self._listeners.add(listener)

    def leave(self, listener: Listener, session_id: str) -> None:
        self._listeners.discard(listener)
        if self.routes.get(session_id) is listener:
            del self.routes[session_id]

    def lose(self, error: HarnessError) -> None:
        self.loss = error
        for listener in list(self._listeners):
            listener.on_loss(error)

    def _route(self, message: Incoming) -> None:
        if listener := self.routes.get(str(message.params.get("sessionId")), self.owner):
            listener.on_message(message)
        elif message.id is not None:
            self.peer.reply(message, RpcError(METHOD_NOT_FOUND, "no such session"))
