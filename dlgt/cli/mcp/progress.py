"""Telling the client what the workers do while it waits."""

import contextlib
import itertools
from collections.abc import Awaitable, Callable

from dlgt.client.asynchronous import AsyncClient
from dlgt.client.exceptions import Error

_MAX_CHARACTERS = 200


class Progress:
    """For one call. `seen` has each Session's last item that any call has reported."""

    def __init__(
        self, report: Callable[[float, None, str], Awaitable[None]], seen: dict[str, int]
    ) -> None:
        self._report = report
        self._seen = seen
        self._steps = itertools.count(1)

    async def say(self, text: str) -> None:
        await self._report(next(self._steps), None, " ".join(text[:_MAX_CHARACTERS].split()))

    async def follow(self, client: AsyncClient, session: str) -> None:
        with contextlib.suppress(Error):  # the wait itself says what is wrong
            async with client.follow(session) as items:
                async for item in items:
                    is_new = item.seq > self._seen.get(item.session_id, 0)
                    if is_new and item.type in ("message", "tool_call"):
                        self._seen[item.session_id] = item.seq
                        await self.say(item.text or f"{item.name}: {item.summary}")
