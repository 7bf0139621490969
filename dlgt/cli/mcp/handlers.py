"""What each tool does. A reply is like the command's, with `next` if there is more to do."""

import json
import secrets
from collections.abc import Sequence
from typing import Any

import attrs
import trio

from dlgt.cli.mcp.pieces import how_to_go_on, piece_of
from dlgt.cli.mcp.progress import Progress
from dlgt.client import exceptions
from dlgt.client.asynchronous import AsyncClient
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Receipt, Result

Document = dict[str, Any]

_MAX_FOLLOWED = 8
_LISTED = 30
# How long past its own limit the daemon's reply is waited for.
_GRACE_SECONDS = 1


@attrs.define
class _Start:
    """A launch can take longer than a call may, so a later call may have to report it."""

    done: trio.Event = attrs.field(factory=trio.Event)
    outcome: Receipt | DlgtError | None = None


class Handlers:
    def __init__(self, client: AsyncClient, tasks: trio.Nursery, seconds: float) -> None:
        self._client = client
        self._tasks = tasks
        self._seconds = seconds
        self._starts: dict[str, _Start] = {}

    async def delegate(
        self, progress: Progress | None, detach: bool = False, **options: Any
    ) -> Document:
        request_id = options.setdefault("request_id", f"mcp-{secrets.token_hex(12)}")
        try:
            return await self._delegate(request_id, options, detach, progress)
        except exceptions.Unavailable as error:
            error.context["hint"] = f"retry with request_id {request_id}, so as not to run it twice"
            raise

    async def _delegate(
        self, request_id: str, options: Document, detach: bool, progress: Progress | None
    ) -> Document:
        deadline = trio.current_time() + self._seconds
        start = self._starts[request_id] = _Start()
        self._tasks.start_soon(self._start, start, options)
        if (receipt := await self._started(request_id, start, deadline)) is None:
            return _still_starting(request_id)
        session = receipt.session
        named = {"session_id": session.id, "alias": session.alias}
        if detach:
            return named | {"pending": [request_id], "next": [_wait_again([], [request_id])]}
        if progress:
            await progress.say(f"{session.alias} has the task")
        return named | await self._wait([], [request_id], False, deadline, progress, [session.id])

    async def _start(self, start: _Start, options: Document) -> None:
        try:
            start.outcome = await self._client.start(**options)
        except DlgtError as error:
            start.outcome = error
        start.done.set()

    async def _started(self, request_id: str, start: _Start, deadline: float) -> Receipt | None:
        with trio.move_on_at(deadline):
            await start.done.wait()
        if isinstance(start.outcome, DlgtError):
            self._starts.pop(request_id, None)
            raise start.outcome
        return start.outcome

    async def wait(
        self,
        progress: Progress | None,
        sessions: Sequence[str] = (),
        request_ids: Sequence[str] = (),
        any: bool = False,
    ) -> Document:
        deadline, followed = trio.current_time() + self._seconds, list(sessions)
        for request_id in request_ids:
            if start := self._starts.get(request_id):
                if (receipt := await self._started(request_id, start, deadline)) is None:
                    return _still_starting(request_id)
                followed.append(receipt.session.id)
        return await self._wait(sessions, request_ids, any, deadline, progress, followed)

    async def _wait(
        self,
        sessions: Sequence[str],
        request_ids: Sequence[str],
        any: bool,
        deadline: float,
        progress: Progress | None,
        followed: Sequence[str],
    ) -> Document:
        results, pending = [], [*sessions, *request_ids]
        document: Document = {}
        error: exceptions.Error | None = None
        async with trio.open_nursery() as tasks:
            tasks.cancel_scope.deadline = deadline + _GRACE_SECONDS
            if progress:
                for session in followed[:_MAX_FOLLOWED]:
                    tasks.start_soon(progress.follow, self._client, session)
            try:
                timeout = max(0, deadline - trio.current_time())
                waited = await self._client.wait(
                    *sessions, request_ids=request_ids, any=any, timeout=timeout
                )
                results, pending = waited.results, waited.pending
            except exceptions.Error as raised:
                error, results, pending = raised, raised.results, raised.pending
            tasks.cancel_scope.cancel()
        if error and not (results or pending):
            raise error
        for result in results:
            self._starts.pop(result.request_id or "", None)
        pieces = [piece_of(result, among=len(results)) for result in results]
        steps = [step for piece in pieces for step in how_to_go_on(piece.session_id, piece)]
        if isinstance(error, exceptions.ExecutionFailed):
            document["error"] = {"code": error.code, "message": error.message}
        if isinstance(error, exceptions.Blocked):
            document["approvals"] = await self._client.approvals(error.session_id)
            steps.append("A Session waits for an answer: call answer, or ask your user.")
        if pending:
            ids = [each for each in pending if each in request_ids]
            steps.append(_wait_again([each for each in pending if each not in ids], ids))
        return document | {"results": pieces, "pending": pending, "next": steps}

    async def read(self, session: str, execution: int | None = None, offset: int = 0) -> Document:
        shown = await self._client.show(session)
        result = shown.result
        if execution and not (result and result.execution_seq == execution):
            turns = (await self._client.turns(session, after=execution - 1, limit=1)).turns
            if not turns or turns[0].execution_seq != execution:
                raise DlgtError("NOT_FOUND", f"{session} has no result {execution}")
            result = Result(**{name: getattr(turns[0], name) for name in attrs.fields_dict(Result)})
        piece = result and piece_of(result, offset)
        steps = how_to_go_on(shown.session.id, piece)
        return {"session": shown.session, "result": piece, "next": steps}

    async def list(self, limit: int = _LISTED, **options: Any) -> Document:
        return {"sessions": await self._client.sessions(limit=limit, **options)}

    async def answer(self, **options: Any) -> Document:
        return attrs.asdict(await self._client.answer(**options))

    async def cancel(self, **options: Any) -> Document:
        canceled = await self._client.cancel(**options, timeout=self._seconds)
        piece = canceled.result and piece_of(canceled.result)
        return {"canceled": canceled.canceled, "session": canceled.session, "result": piece}

    async def stop(self, session: str) -> Document:
        return attrs.asdict(await self._client.stop(session))


def _wait_again(sessions: Sequence[str], request_ids: Sequence[str]) -> str:
    given = {"sessions": sessions, "request_ids": request_ids}
    arguments = json.dumps({name: value for name, value in given.items() if value})
    return f"The work goes on. Call wait with {arguments}."


def _still_starting(request_id: str) -> Document:
    return {"results": [], "pending": [request_id], "next": [_wait_again([], [request_id])]}
