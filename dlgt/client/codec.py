"""JSON for the command's usual path, which writes a request and prints the reply unread.

Importing `json` brings in `re` and `enum`, which take a third of such a command's time.
"""

import _json
lazy import json
lazy from typing import Any

from dlgt.protocol.errors import invalid


def _refuse(value: object) -> None:
    raise TypeError(f"{type(value).__name__} is not JSON serializable")


def line_of(message: object) -> bytes:
    """With the encoder that `json.dumps` uses."""
    quote = _json.encode_basestring_ascii
    encode = _json.make_encoder({}, _refuse, quote, None, ":", ",", False, False, True)
    try:
        return "".join([*encode(message, 0), "\n"]).encode()
    except (TypeError, ValueError) as error:
        raise invalid(f"an argument cannot be sent: {error}") from None


def parse(line: bytes) -> Any:
    return json.loads(line)
