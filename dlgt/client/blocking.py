"""`dlgt.Client`."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, Self

from dlgt.client.calls import Call, raising_families
from dlgt.client.connection import Connection, result_of
from dlgt.client.methods import Methods
from dlgt.client.routing import deliver
from dlgt.protocol.errors import DlgtError


class Client(Methods):
    """Each call blocks until it is answered. Threads may share a client."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _exchange(self, call: Call[Any]) -> tuple[Connection, bytes]:
        params = call.params(self._paths)
        return deliver(self._paths, call.method, params, self._spawn, idle=self._pool.take())

    def _perform[R](self, call: Call[R]) -> R:
        with raising_families():
            connection, reply = self._exchange(call)
            self._pool.put(connection)
            return call.read_reply(reply)

    @contextlib.contextmanager
    def _subscribe[R](self, call: Call[R]) -> Iterator[Iterator[R]]:
        def items() -> Iterator[R]:
            last = None
            with raising_families():
                while True:
                    try:
                        line = connection.receive_line()
                    except DlgtError:
                        if call.may_end_after(last):
                            return
                        raise
                    yield (last := call.read_item(line))

        with raising_families():
            connection, reply = self._exchange(call)
        with contextlib.closing(connection):
            with raising_families():
                result_of(json.loads(reply))
            yield items()
