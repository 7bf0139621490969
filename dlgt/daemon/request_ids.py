"""Request ids: each is accepted once, however many times and however concurrently it is sent."""

import hashlib
import json
import logging
from collections.abc import Awaitable, Callable

import attrs
import trio

from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.requests import Fork, Prompting
from dlgt.store import receipts
from dlgt.store.receipts import Acceptance, Ticket
from dlgt.store.store import Store

# These may differ between tries: they describe the caller, or how it waits, and not the work.
_NOT_IDENTITY = frozenset(
    [
        *("environment", "rows", "cols", "correlation_id", "request_id", "detach", "timeout_ms"),
        *("max_awake", "harness_config", "sleep_after_ms", "replay_window_ms", "max_depth"),
    ]
)
_log = logging.getLogger(__name__)


def identity_of(request: Prompting | Fork) -> bytes:
    """Defaults are left out, so that a later version with more parameters agrees."""
    fields = attrs.asdict(
        request, filter=lambda f, value: f.name not in _NOT_IDENTITY and value != f.default
    )
    if request.cwd or fields.get("session"):
        fields.pop("caller_cwd", None)
    described = json.dumps([type(request).__name__, fields], sort_keys=True)
    return hashlib.sha256(described.encode()).digest()


class RequestIds:
    def __init__(self, store: Store, daemon: str) -> None:
        self._store = store
        self._daemon = daemon
        self._accepted = 0
        self._under_way: dict[str, trio.Event] = {}

    async def until_settled(self, request_id: str) -> None:
        while request_id in self._under_way:
            await self._under_way[request_id].wait()

    async def once(
        self, request: Prompting | Fork, accept: Callable[[Ticket], Awaitable[None]]
    ) -> tuple[Acceptance, bool]:
        """Call `accept`, which stores the receipt, unless there is one. Say if this is a replay."""
        request_id, identity = request.request_id, identity_of(request)
        await self.until_settled(request_id)
        ticket = Ticket(
            request_id=request_id, identity=identity, daemon=self._daemon, number=self._accepted
        )
        if kept := receipts.find(self._store.db, request_id, ticket):
            if kept.identity != identity:
                message = f"request id {request_id!r} was already used for a different request"
                raise invalid(message, hint="use a new --request-id for new work")
            return kept, True
        self._under_way[request_id] = trio.Event()
        try:
            with trio.CancelScope(shield=True):  # the work survives the caller
                if self._store.is_failing:  # so that nothing is launched in vain
                    await self._store.flush()
                await accept(ticket)
        except DlgtError as error:
            if error.code == "STORE_UNAVAILABLE":
                is_kept = receipts.find(self._store.db, request_id, ticket)
                error.context["hint"] = (
                    f"{'it may have been delivered' if is_kept else 'nothing was accepted'};"
                    " send it again with the same request id once the store can be written"
                    " (dlgt doctor checks it)"
                )
            raise
        finally:
            self._under_way.pop(request_id).set()
        if self._accepted % receipts.CLEARED_EVERY == 0:
            self._store.write(lambda db: receipts.remove_expired(db, ticket))
        self._accepted += 1
        accepted = receipts.find(self._store.db, request_id)
        assert accepted
        facts = {"request_id": request_id, "session_id": accepted.given.snapshot.id}
        _log.info("request.accepted", extra=facts)
        return accepted, False
