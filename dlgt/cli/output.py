"""Printing a command's one document, as compact JSON, indented JSON or a human view."""

import sys
lazy import json  # see `dlgt.client.codec`
lazy from typing import Any

from dlgt.client.codec import parse
from dlgt.client.connection import result_of
from dlgt.protocol.errors import DlgtError
lazy from dlgt.cli.human import print_view

_PLAIN_REPLY = b'{"id":1,"result":'
# These tell of the work and not of the error, so they stand beside it, as they do on success.
_BESIDE_THE_ERROR = ("session", "result", "results", "pending")


class Output:
    def __init__(self, argv: list[str]) -> None:
        options = argv[: argv.index("--")] if "--" in argv else argv
        self.is_human = "--human" in options
        self._is_pretty = "--pretty" in options

    def write(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def relay(self, line: bytes, name: str = "") -> None:
        """Print the daemon's reply. A result that is an array goes under `name`."""
        if line.startswith(_PLAIN_REPLY) and not (self.is_human or self._is_pretty):
            result = line[len(_PLAIN_REPLY) : -len(b"}\n")]
            fields_end = b'"%b":%b}' % (name.encode(), result) if name else result[1:]
            self.write(b'{"ok":true,%b\n' % fields_end)
            return
        reply = parse(line)
        fields = {name: result_of(reply)} if name else result_of(reply)
        self.succeed(fields | ({"info": reply["info"]} if "info" in reply else {}))

    def succeed(self, fields: dict[str, Any]) -> None:
        self.print_document({"ok": True, **fields})

    def fail(self, error: DlgtError) -> None:
        fields = error.fields()
        beside = {name: fields.pop(name) for name in _BESIDE_THE_ERROR if name in fields}
        self.print_document({"ok": False, "error": fields, **beside})

    def print_document(self, document: dict[str, Any]) -> None:
        if self.is_human:
            print_view(document)
            return
        indent, separators = (2, (",", ": ")) if self._is_pretty else (None, (",", ":"))
        text = json.dumps(document, ensure_ascii=False, indent=indent, separators=separators)
        self.write(text.encode(errors="replace") + b"\n")

    def reporting_status(self) -> _StatusReports:
        return _StatusReports(self)

    def report_status(self, state: str) -> None:
        """Tell a person's terminal how a long wait is going (OSC 7501)."""
        if self.is_human and sys.stdout.isatty():
            self.write(f"\x1b]7501;state={state}:app=dlgt\x1b\\".encode())


class _StatusReports:
    """`contextlib` would be an import that no other quick command needs."""

    def __init__(self, output: Output) -> None:
        self._output = output

    def __enter__(self) -> None:
        self._output.report_status("working")

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        ending = "done" if error is None else "clear"
        if isinstance(error, DlgtError):
            ending = "blocked" if error.code == "SESSION_BLOCKED" else "error"
        self._output.report_status(ending)
