"""An emulator with its history, and tmux as the oracle to hold it against."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from dlgt.core.rows import StableRows
from dlgt.terminal.emulator import Emulator

CAPTURES = sorted((Path(__file__).parent / "captures").glob("*.raw"))

# Runs in the pane. tmux answers a query only once it has taken in all that came before it, and
# nothing under test sends this one.
_PLAYER = r"""
import os, sys, tty
tty.setraw(0)
with open(sys.argv[1], "rb") as stream, open(1, "wb", closefd=False) as pane:
    pane.write(stream.read() + b"\x1b[>c")
answers = b""
while b"\x1b[>" not in answers:
    answers += os.read(0, 4096)
open(sys.argv[2], "w").close()
while os.read(0, 4096):
    pass
"""


class Terminal(Emulator):
    def __init__(self, rows=5, cols=20):
        self.history = StableRows()
        super().__init__(rows, cols, self.history)

    def write(self, text):
        return self.feed(text.encode())

    def scrollback(self):
        return self.history.read(self.history.first_id, self.history.next_id)

    def cursor(self):
        """Row and column from 1, as a program would learn them."""
        (reply,) = self.write("\x1b[6n")
        return tuple(map(int, reply.data[2:-1].split(b";")))


class Tmux:
    """A private server with one pane, which `play` replaces."""

    def __init__(self, folder):
        self._folder = folder
        os.mkfifo(folder / "played")
        self.run("start-server", ";", "set", "-s", "exit-empty", "off")
        self.run("set", "-g", "status", "off", ";", "set", "-gw", "scroll-on-clear", "off")
        self._replace = []

    def run(self, *command):
        return subprocess.run(
            ["tmux", "-u", "-S", self._folder / "socket", "-f", "/dev/null", *command],
            env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"},
            check=True,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ).stdout

    def play(self, data, rows, cols):
        stream, played = self._folder / "stream", self._folder / "played"
        stream.write_bytes(data)
        player = shlex.join([sys.executable, "-IS", "-c", _PLAYER, str(stream), str(played)])
        self.run(*self._replace, "new-session", "-d", "-x", str(cols), "-y", str(rows), player)
        self._replace = ["kill-session", ";"]
        played.read_bytes()

    def show(self, template):
        return self.run("display-message", "-p", template).rstrip("\n")

    def text(self):
        """The scrollback, and the screen down to its last row with text."""
        size, *rows = self.run(
            "display-message", "-p", "#{history_size}", ";", "capture-pane", "-p", "-S", "-"
        ).split("\n")
        scrollback, screen = rows[: int(size)], rows[int(size) :]
        while screen and not screen[-1]:
            screen.pop()
        return scrollback, screen


@pytest.fixture(scope="session")
def terminal():
    """Makes emulators."""
    return Terminal


@pytest.fixture(scope="session")
def tmux():
    # Not under pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        server = Tmux(Path(folder))
        yield server
        server.run("kill-server")


@pytest.fixture(params=CAPTURES, ids=lambda path: path.stem)
def capture(request):
    """What a real Claude Code or Codex wrote to a PTY of 24 rows and 120 columns."""
    return request.param.read_bytes()
