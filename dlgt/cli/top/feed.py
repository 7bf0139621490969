"""The Python API, with the streams that are the dashboard's alone."""

from dlgt.client.asynchronous import AsyncClient
from dlgt.client.calls import Call, stream
from dlgt.protocol.overview import LiveScreen, Rows


class Feed(AsyncClient):
    @stream
    def rows(self) -> Call[Rows]:
        return Call("server.overview", Rows, {})

    @stream
    def screens(self, session: str) -> Call[LiveScreen]:
        return Call("server.overview", LiveScreen, {"session": session})
