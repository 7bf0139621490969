"""The real CLIs, which must be on PATH."""

import os
import select
import shutil

import pytest

from specs.wire_schemas import check_error, check_reply
from tests.cli import checked_rig
from tests.cli.checked_rig import METHODS


class CheckedRig(checked_rig.CheckedRig):
    """What a command prints must match its JSON Schema too."""

    def cli(self, command, *arguments, **how):
        outcome = super().cli(command, *arguments, **how)
        if command in METHODS and not {"--human", "--all-versions", "--raw"} & set(arguments):
            fields = {k: v for k, v in outcome.json.items() if k not in ("ok", "info")}
            check_reply(METHODS[command], fields) if outcome["ok"] else check_error(fields["error"])
        return outcome


@pytest.fixture
def real():
    for name in ("claude", "codex"):
        assert shutil.which(name), f"{name} is not on PATH; `./dev test` installs it"
    with CheckedRig(real=True) as rig:
        yield rig


@pytest.fixture(params=["claude", "codex"])
def harness(request):
    return request.param


class Tool:
    """A shell command that says when it runs, and whose end can be seen."""

    def __init__(self, rig):
        self._fifo = rig.work / "running"
        os.mkfifo(self._fifo)
        self._reader = os.open(self._fifo, os.O_RDONLY | os.O_NONBLOCK)
        self.command = f"sh -c 'exec 3>{self._fifo}; echo >&3; exec sleep 600'"

    def _read(self, seconds):
        ready = select.select([self._reader], [], [], seconds)[0]
        return os.read(self._reader, 1) if ready else None

    def wait_until_running(self):
        assert self._read(60) == b"\n", "the command never ran"

    def ends_within(self, seconds):
        return self._read(seconds) == b""


@pytest.fixture
def tool(real):
    return Tool(real)
