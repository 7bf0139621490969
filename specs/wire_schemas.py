"""JSON Schemas of the wire, made from the protocol's classes.

`python specs/wire_schemas.py` writes them to `specs/schemas/`.
"""

import enum
import functools
import json
import types
import typing
from pathlib import Path

import attrs
from jsonschema import Draft202012Validator

from dlgt.daemon.methods.table import METHODS
from dlgt.protocol import replies, requests
from dlgt.protocol.errors import CODES

DIRECTORY = Path(__file__).with_name("schemas")
_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_SCALARS = {str: "string", int: "integer", bool: "boolean", float: "number", type(None): "null"}
_SESSION_ID = {"type": "string", "pattern": "^(?!internal:)[a-z][a-z0-9_-]*:.+"}
# What an error may carry beside its code and message.
_ERROR_CONTEXT = {
    "session_id": str,
    "launch_id": str,
    "hint": str,
    "action": str,
    "max_bytes": int,
    "sockets": list[str],
    "blocked_on": replies.Blocker,
    "session": replies.Session,
    "result": replies.Result | None,
    "results": list[replies.Awaited],
    "pending": list[str],
    "owner_socket": str,
}


class _Document:
    """One schema, with a definition for each class that it mentions."""

    def __init__(self):
        self._definitions = {}

    def finish(self, title, body):
        definitions = {"$defs": dict(sorted(self._definitions.items()))}
        return {"$schema": _DIALECT, "title": title, **body} | (
            definitions if self._definitions else {}
        )

    def describe(self, kind):
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind in _SCALARS:
            return {"type": _SCALARS[kind]}
        if kind is typing.Any:
            return {}
        if kind is requests.Position:
            return {"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$"}
        if origin is typing.Literal:
            return {"enum": list(arguments)}
        if origin in (types.UnionType, typing.Union):
            return {"anyOf": [self.describe(each) for each in arguments]}
        if origin in (list, tuple):
            return {"type": "array", "items": self.describe(arguments[0])}
        if origin is dict:
            return {"type": "object", "additionalProperties": self.describe(arguments[1])}
        if issubclass(kind, enum.Enum):
            return {"enum": [member.value for member in kind]}
        self._definitions[kind.__name__] = self._reply(kind)
        return {"$ref": f"#/$defs/{kind.__name__}"}

    def _reply(self, cls):
        properties, required = {}, []
        for field in attrs.fields(cls):
            if field.metadata.get(replies.OMIT_IF_NONE):
                properties[field.name] = self.describe(_without_none(field.type))
                continue
            required.append(field.name)
            properties[field.name] = self.describe(field.type)
            if (cls, field.name) == (replies.Session, "id") or (
                field.name == "session_id" and field.type is str
            ):
                properties[field.name] = _SESSION_ID
        return _closed_object(properties, required)

    def params(self, cls):
        """A null is the same as leaving a parameter out."""
        properties, required = {}, []
        for field in attrs.fields(cls):
            schema = self.describe(_without_none(field.type))
            if bounds := field.metadata.get(requests.RANGE):
                schema |= dict(zip(("minimum", "maximum"), bounds, strict=True))
            if field.default is attrs.NOTHING:
                required.append(field.name)
            else:
                schema = {"anyOf": [schema, {"type": "null"}]}
                if isinstance(field.default, str | int):
                    schema["default"] = field.default
            properties[field.name] = schema
        return _closed_object(properties, required)


def _without_none(kind):
    if typing.get_origin(kind) not in (types.UnionType, typing.Union):
        return kind
    return typing.Union[tuple(k for k in typing.get_args(kind) if k is not type(None))]  # noqa: UP007


def _closed_object(properties, required):
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def _error(document):
    context = {name: document.describe(kind) for name, kind in _ERROR_CONTEXT.items()}
    properties = {"code": {"enum": list(CODES)}, "message": {"type": "string", "minLength": 1}}
    return _closed_object(properties | context | {"session_id": _SESSION_ID}, ["code", "message"])


@functools.cache
def schemas():
    """By file name, less `.json`."""
    bodies = {"error": _error, "event": lambda document: document.describe(replies.Event)}
    for name, method in METHODS.items():
        bodies[f"{name}.params"] = functools.partial(_Document.params, cls=method.params)
        bodies[f"{name}.result"] = functools.partial(_Document.describe, kind=method.reply)
    # The stdio proxy answers this one, from the config file.
    profiles = {"type": "array", "items": {"type": "object", "required": ["name"]}}
    bodies["profile.list.result"] = lambda _: _closed_object({"profiles": profiles}, ["profiles"])
    return {
        name: (document := _Document()).finish(name, body(document))
        for name, body in bodies.items()
    }


def files():
    return {f"{name}.json": json.dumps(body, indent=2) + "\n" for name, body in schemas().items()}


@functools.cache
def _validator(name):
    return Draft202012Validator(schemas()[name])


def check_params(method, params):
    _validator(f"{method}.params").validate(params)


def check_reply(method, result):
    """`result` is the RPC result: the command's document without `ok` and `info`."""
    _validator(f"{method}.result").validate(result)


def check_error(error):
    _validator("error").validate(error)


def check_event(event):
    _validator("event").validate(event)


if __name__ == "__main__":
    for stale in DIRECTORY.glob("*.json"):
        stale.unlink()
    for file_name, text in files().items():
        (DIRECTORY / file_name).write_text(text)
