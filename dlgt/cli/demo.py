"""`demo`: a short delegation, with a scripted model and a throwaway home."""

import shlex
import shutil
import time

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.protocol.errors import DlgtError
from dlgt.testing.isolation import isolate
from dlgt.testing.rig import Rig

_CLIS = ("claude", "codex")
_INTRODUCTION = """\
The agents below are real: dlgt's own (`api`), then Claude Code and Codex if they are installed.
The model is scripted: it does what SAY: and BASH: in a prompt tell it. It all runs in a throwaway
home, with no account and no network.
"""


def _tour(harness: str) -> list[str]:
    alias = f"@{harness}"
    model = " --model anthropic/scripted" if harness == "api" else ""
    fetch = f"fetch {alias} --until result --wait 1m --no-screen"
    return [
        f"new --harness {harness}{model} --title demo --alias {alias} --request-id {harness}-1"
        " -- 'SAY:Hello from a live subagent.'",
        fetch,
        f"send {alias} --request-id {harness}-2 -- 'BASH:echo $((6 * 7))'",
        fetch,
        f"send {alias} --request-id {harness}-3 -- 'HANG until you are canceled'",
        f"cancel {alias}",
        f"stop {alias}",
    ]


def demo(invocation: Invocation, output: Output) -> None:
    installed = ["api", *filter(shutil.which, _CLIS)]
    isolate()
    output.write(_INTRODUCTION.encode())
    with Rig(real=True) as rig:
        for line in [step for name in installed for step in _tour(name)]:
            command, *arguments = shlex.split(line)
            output.write(f"\n$ dlgt {line}\n".encode())
            started = time.monotonic()
            outcome = rig.cli(command, "--human", *arguments)
            output.write(outcome.stdout + outcome.stderr)
            if outcome.status:
                raise DlgtError("EXECUTION_FAILED", f"the demo stopped at `dlgt {command}`")
            output.write(f"({time.monotonic() - started:.2f} s)\n".encode())
    output.write(b"\nAnswers were shown with --human. Without it, each is one line of JSON.\n")
