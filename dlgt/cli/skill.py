"""`skill`: the page that teaches an agent to delegate."""

from pathlib import Path

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation


def embedded_skill() -> bytes:
    return Path(__file__).with_name("SKILL.md").read_bytes()


def print_skill(invocation: Invocation, output: Output) -> None:
    output.write(embedded_skill())
