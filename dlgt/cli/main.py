"""The entry point."""

import os
import sys

from dlgt import __version__
from dlgt.cli.output import Output
from dlgt.cli.parser import parse
from dlgt.protocol.errors import DlgtError

_INTERRUPTED = 130


def run(argv: list[str]) -> int:
    output = Output(argv)
    try:
        if argv and argv[0] in ("--version", "-V"):
            output.succeed({"version": __version__})
            return 0
        invocation = parse(argv)
        module, _, function = invocation.command.handler.partition(":")
        getattr(__import__(f"dlgt.cli.{module}", fromlist=[function]), function)(invocation, output)
    except DlgtError as error:
        output.fail(error)
        return error.exit_status
    return 0


def main() -> None:
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        status = 0
    except KeyboardInterrupt:
        status = _INTERRUPTED
    os._exit(status)  # taking the interpreter apart would add a tenth to a call
