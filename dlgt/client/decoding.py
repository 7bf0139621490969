"""From the daemon's JSON to typed results."""

from typing import Any

import cattrs
from attrs import frozen

from dlgt.protocol.replies import RequestKind, Result

# Unlike a request, a reply may have fields that we do not know: its daemon may be newer.
_converter = cattrs.Converter(detailed_validation=False)


@frozen(kw_only=True)
class Item:
    """One step of `follow`. Its `type` says which of the optional fields it has."""

    seq: int
    type: str
    session_id: str
    execution_seq: int
    # prompt, steer and message
    text: str | None = None
    request_id: str | None = None
    # tool_call and tool_result
    id: str | None = None
    name: str | None = None
    summary: str | None = None
    input: dict[str, Any] | None = None
    output: str | None = None
    is_error: bool | None = None
    # blocked, with `summary`
    request: int | None = None
    kind: RequestKind | None = None
    result: Result | None = None


def decode[R](value: object, kind: type[R]) -> R:
    return _converter.structure(value, kind)
