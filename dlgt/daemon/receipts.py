"""Request ids: each is accepted once, however many times and however concurrently it is sent."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Awaitable, Callable

import attrs

from dlgt.changes import Changes
from dlgt.daemon.session import Acceptance
from dlgt.protocol.errors import invalid
from dlgt.protocol.requests import Prompting

MAX_RECEIPTS = 1024
# These may differ between tries: they describe the caller, or how it waits, and not the work.
_NOT_IDENTITY = frozenset(
    ["environment", "rows", "cols", "correlation_id", "request_id", "detach", "timeout_ms"]
)


def identity_of(request: Prompting) -> bytes:
    fields = attrs.asdict(request, filter=lambda field, _: field.name not in _NOT_IDENTITY)
    if request.cwd or fields.get("session"):
        del fields["caller_cwd"]
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).digest()


class Receipts:
    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[bytes, Acceptance]] = OrderedDict()
        self._under_way: set[str] = set()
        self._changes = Changes()

    async def once(
        self, request: Prompting, accept: Callable[[], Awaitable[Acceptance]]
    ) -> tuple[Acceptance, bool]:
        """Call `accept` unless it has already succeeded for this id. Say if this is a replay."""
        request_id, identity = request.request_id, identity_of(request)
        await self._changes.until(lambda: request_id not in self._under_way)
        if kept := self._kept.get(request_id):
            if kept[0] != identity:
                message = f"request id {request_id!r} was already used for a different request"
                raise invalid(message, hint="use a new --request-id for new work")
            return kept[1], True
        self._under_way.add(request_id)
        try:
            acceptance = await accept()
        finally:
            self._under_way.remove(request_id)
            self._changes.notify()
        self._kept[request_id] = identity, acceptance
        if len(self._kept) > MAX_RECEIPTS:
            self._kept.popitem(last=False)
        return acceptance, False
