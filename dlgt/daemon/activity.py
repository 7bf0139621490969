"""Storing what an execution says and does, for `follow`."""

from functools import partial
from typing import Any

import attrs

from dlgt.protocol.replies import Activity, Message, Result, ToolCall, ToolResult
from dlgt.store import activity
lazy from dlgt.daemon.session import Session

MAX_TEXT = 16 * 1024
_MAX_ENTRIES, _MAX_DEPTH = 64, 4
# While the store cannot be written, results must still fit in memory. Activity need not.
_MAX_BACKLOG = 10_000
_TYPES = {Message: "message", ToolCall: "tool_call", ToolResult: "tool_result"}


def shortened(value: Any, characters: int = MAX_TEXT, depth: int = _MAX_DEPTH) -> Any:
    """JSON with its long strings, lists and nesting cut, and marked where they are."""
    match value:
        case str() if len(value) > characters:
            return f"{value[:characters]}… [{len(value) - characters:,} more characters]"
        case dict() | list() if not depth:
            return "…"
        case dict():
            entries = list(value.items())[:_MAX_ENTRIES]
            return {key: shortened(item, characters, depth - 1) for key, item in entries}
        case list():
            return [shortened(item, characters, depth - 1) for item in value[:_MAX_ENTRIES]]
    return value


class Reports:
    __slots__ = ("_last_message", "_session")

    def __init__(self, session: Session) -> None:
        self._session = session
        self._last_message: int | None = None

    def add(self, item: Activity) -> None:
        if isinstance(item, Message):
            self._last_message = hash(item.text.strip())
        self.store(_TYPES[type(item)], attrs.asdict(item, recurse=False))

    def store(self, kind: str, fields: dict[str, Any]) -> None:
        session, store = self._session, self._session.directory.store
        if store.backlog < _MAX_BACKLOG:
            add = partial(activity.add, session=session.key, execution_seq=session.execution_seq)
            add = partial(add, kind=kind, fields=shortened(fields))
            store.write(add, lambda _: session.directory.activity.notify())

    def conclude(self, result: Result) -> None:
        """Some Harnesses give the last message only as the result."""
        if result.final_text and hash(result.final_text.strip()) != self._last_message:
            self.add(Message(result.final_text))
        self._last_message = None
