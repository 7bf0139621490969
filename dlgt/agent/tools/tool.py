"""What a tool is: a class whose fields are its arguments."""

from typing import Any, ClassVar, Self

import attrs
from attrs import field, frozen

from dlgt.agent.entries import Json
lazy from dlgt.agent.turn import Turn

_SCHEMAS: dict[object, Json] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    tuple[str, ...]: {"type": "array", "items": {"type": "string"}},
}


class ToolError(Exception):
    """It goes back to the model, and the turn goes on."""


def argument(description: str, default: object = attrs.NOTHING) -> Any:
    return field(default=default, metadata={"description": description})


@frozen
class Tool:
    description: ClassVar[str]
    # ACP's word for what it does.
    kind: ClassVar[str] = "other"
    # Whether it may overlap with neighbours that also may. Any other waits for those before it.
    is_concurrent: ClassVar[bool] = False

    def resolved(self, turn: Turn) -> Self:
        """The call as it is approved, and then run."""
        return self

    def summary(self, turn: Turn) -> str:
        """What whoever approves the call sees first."""
        raise NotImplementedError

    async def run(self, turn: Turn) -> str:
        raise NotImplementedError

    @classmethod
    def definition(cls) -> Json:
        fields = attrs.fields(cls)
        return {
            "name": cls.__name__.lower(),
            "description": cls.description,
            "parameters": {
                "type": "object",
                "properties": {f.name: _SCHEMAS[f.type] | dict(f.metadata) for f in fields},
                "required": [f.name for f in fields if f.default is attrs.NOTHING],
            },
        }
