"""The one converter between the protocol's classes and JSON."""

import json
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import attrs
import cattrs
from cattrs.errors import ForbiddenExtraKeysError
from cattrs.gen import make_dict_unstructure_fn, override

from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import OMIT_IF_NONE
from dlgt.protocol.requests import Position

_converter = cattrs.Converter(forbid_extra_keys=True)


def _exactly(*types: type, name: str) -> Callable[[Any, object], Any]:
    """cattrs would turn 5 into "5" and "false" into True."""

    def structure(value: object, _: object) -> Any:
        if type(value) not in types:
            raise TypeError(f"must be {name}")
        return value

    return structure


def _position(value: object, _: object) -> int:
    digits = str(value) if type(value) in (int, str) else ""
    if not (digits.isascii() and digits.isdigit()):
        raise DlgtError("CURSOR_INVALID", "the cursor is not a position number; fetch without one")
    return int(digits.lstrip("0")[:30] or "0")  # no position is that long, and `int` has a limit


def _member(value: Any, choices: type[StrEnum]) -> StrEnum:
    if value not in list(choices):
        raise TypeError(f"must be one of: {', '.join(choices)}")
    return choices(value)


_string = _exactly(str, name="a string")
_list = _exactly(list, name="a list")
_converter.register_structure_hook(str, _string)
_converter.register_structure_hook(int, _exactly(int, name="an integer"))
_converter.register_structure_hook(bool, _exactly(bool, name="true or false"))
_converter.register_structure_hook(bool | int | None, _exactly(bool, int, name="a bool or a count"))
_converter.register_structure_hook(Position, _position)
_converter.register_structure_hook(StrEnum, _member)
_converter.register_structure_hook_func(
    lambda kind: kind == tuple[str, ...],
    lambda value, _: tuple(_string(item, str) for item in _list(value, list)),
)


@_converter.register_unstructure_hook_factory(attrs.has)
def _omitting_what_does_not_apply(cls: Any) -> Callable[[Any], dict[str, Any]]:
    optional: dict[str, Any] = {
        field.name: override(omit_if_default=True)
        for field in attrs.fields(cls)
        if field.metadata.get(OMIT_IF_NONE)
    }
    return make_dict_unstructure_fn(cls, _converter, **optional)


_encoder = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=_converter.unstructure
)


def encode(value: object) -> bytes:
    # A provider's JSON can hold half a surrogate pair, which UTF-8 cannot.
    return _encoder.encode(value).encode(errors="replace")


def structure[T](params: object, cls: type[T]) -> T:
    """Read a request's parameters. A null is the same as leaving the parameter out."""
    if not isinstance(params, dict):
        raise invalid("params must be an object")
    try:
        return _converter.structure({k: v for k, v in params.items() if v is not None}, cls)
    except cattrs.BaseValidationError as problems:
        for problem in problems.exceptions:
            if isinstance(problem, DlgtError):
                raise problem from None
        described = cattrs.transform_error(problems, path="params", format_exception=_describe)
        raise invalid("; ".join(_subject_first(text) for text in described[:5])) from None


def _describe(problem: BaseException, expected: Any) -> str:
    """Never quotes the value: it may be a secret of the launch environment."""
    if isinstance(problem, KeyError):
        return "is required"
    if isinstance(problem, ForbiddenExtraKeysError):
        return f"has unknown keys: {', '.join(sorted(problem.extra_fields))[:200]}"
    if isinstance(problem, TypeError) and str(problem).startswith("must be"):
        return str(problem)
    choices = getattr(expected, "__args__", ())
    if choices and all(isinstance(choice, str) for choice in choices):
        return f"must be one of: {', '.join(choices)}"
    return "has the wrong type"


def _subject_first(described: str) -> str:
    problem, _, path = described.partition(" @ ")
    return f"{path.removeprefix('params.')} {problem}"
