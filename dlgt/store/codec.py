"""Our types as stored JSON. Unknown keys are a newer version's, and are ignored."""

import json
import time

import cattrs

_converter = cattrs.Converter(omit_if_default=True)
_encoder = json.JSONEncoder(separators=(",", ":"), default=_converter.unstructure)
_last_key = 0


def dump(value: object) -> str:
    return _encoder.encode(value)


def load[T](text: str, cls: type[T], **more: object) -> T:
    return _converter.structure(json.loads(text) | more, cls)


def new_key() -> int:
    """A row's key, in order of time, chosen without asking the store."""
    global _last_key
    _last_key = max(_last_key + 1, time.time_ns())
    return _last_key


def now_ms() -> int:
    return time.time_ns() // 1_000_000
