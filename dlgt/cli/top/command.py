"""`top`."""

import os

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.protocol.errors import DlgtError
lazy from dlgt.cli.top.app import Top


def top(invocation: Invocation, output: Output) -> None:
    if not (os.isatty(0) and os.isatty(1)):
        raise DlgtError("INVALID_ARGUMENT", "top needs a terminal", hint="dlgt list")
    app = Top(os.environ, spawn=not invocation.has("--no-spawn"))
    if error := app.run():
        raise DlgtError(error.code, error.message)
    if app.return_code:
        raise DlgtError("INTERNAL", "a fault in dlgt top")
