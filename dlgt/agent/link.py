"""The daemon, as one Session speaks to it. Methods under `_dlgt/` are our additions to ACP."""

from attrs import asdict, frozen

from dlgt.jsonrpc import Json, Peer
from dlgt.protocol.replies import Usage


@frozen
class Link:
    peer: Peer
    session_id: str

    async def call(self, method: str, **params: object) -> Json:
        return await self.peer.call(method, {"sessionId": self.session_id, **params})

    async def update(self, kind: str, /, **fields: object) -> None:
        await self.peer.drain()
        self._notify("session/update", update={"sessionUpdate": kind, **fields})

    def retrying(self, reason: str) -> None:
        self._notify("_dlgt/retrying", reason=reason)

    def spent(self, usage: Usage) -> None:
        self._notify("_dlgt/spent", usage=asdict(usage))

    def _notify(self, method: str, **params: object) -> None:
        self.peer.notify(method, {"sessionId": self.session_id, **params})
