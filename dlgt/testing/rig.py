"""A private dlgt: its own home, daemon, workspace and scripted model."""

import contextlib
import fcntl
import json
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import psutil

from dlgt.client.connection import Connection, connect, connect_if_running
from dlgt.client.startup import stop_daemon
from dlgt.paths import Paths
from dlgt.testing.home import furnish
from dlgt.testing.model.server import ScriptedModel

Json = dict[str, Any]

_PATIENCE_SECONDS = 60


class Outcome:
    """A finished command. Indexing it reads its JSON document."""

    def __init__(self, ran: subprocess.CompletedProcess[bytes]) -> None:
        self.status = ran.returncode
        self.stdout = ran.stdout
        self.stderr = ran.stderr

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    def __getitem__(self, key: str) -> Any:
        if key not in (document := self.json):
            raise KeyError(f"{key} is not in {self}")
        return document[key]

    def __repr__(self) -> str:
        return (
            f"<exit {self.status}: {(self.stdout + self.stderr).decode(errors='replace')[:3000]}>"
        )


class Rig:
    """With `real`, the agent CLIs are those on PATH. Otherwise they are scripted stand-ins.

    `environment` may be changed; it is what commands and launches are given.
    """

    def __init__(self, *, real: bool = False) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="dlgt-")).resolve()
        self.home = self.root / "home"
        self.work = self.root / "work"
        self.work.mkdir()
        self.model = ScriptedModel()
        self.environment = furnish(self.root, self.model.url, real=real)

    @property
    def paths(self) -> Paths:
        return Paths(self.environment["DLGT_HOME"], self.environment.get("DLGT_SOCKET"))

    def start(self, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
        """Start the installed command. `options` are Popen's."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        defaults: Json = {"cwd": self.work, "env": self.environment, **pipes}
        process: subprocess.Popen[Any] = subprocess.Popen(
            ["dlgt", *arguments], **defaults | options
        )
        return process

    def cli(
        self,
        *arguments: str,
        stdin: bytes | str = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> Outcome:
        """Run the installed command. `env` is added to the rig's environment."""
        ran = subprocess.run(
            ["dlgt", *arguments],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env={**self.environment, **(env or {})},
            cwd=cwd or self.work,
            capture_output=True,
            timeout=2 * _PATIENCE_SECONDS,
        )
        return Outcome(ran)

    def connect(self) -> Connection:
        if connection := connect_if_running(self.paths.socket):
            return connection
        self.cli("server", "start")
        return connect(self.paths, spawn=False)

    def call(self, method: str, **params: object) -> Any:
        """Make one RPC call. A refusal raises `DlgtError`."""
        with contextlib.closing(self.connect()) as connection:
            return connection.call(method, params)

    def new(self, prompt: str, harness: str = "claude", **params: object) -> str:
        """Create a Session in `work`, and return its id. `params` are `session.create`'s."""
        defaults = {"title": "test", "cwd": str(self.work), "environment": self.environment}
        defaults |= {"harness": harness, "prompt": prompt, "request_id": secrets.token_hex(8)}
        return str(self.call("session.create", **(defaults | params))["session"]["id"])

    def send(self, session: str, prompt: str, **params: object) -> Any:
        """Returns the receipt."""
        defaults: Json = {"session": session, "prompt": prompt, "request_id": secrets.token_hex(8)}
        defaults |= {"environment": self.environment} if params.get("resume") else {}
        return self.call("session.send", **(defaults | params))

    def settle(self, session: str) -> Any:
        """Wait until the Session's execution has a result or is blocked, and return its `show`."""
        wait = {"until": "result", "wait_ms": _PATIENCE_SECONDS * 1000, "screen": False}
        self.call("session.fetch", session=session, **wait)
        shown = self.call("session.read", session=session)
        if shown["session"]["state"] in ("busy", "canceling"):
            screen = "\n".join(self.call("scrollback.read", session=session)["lines"])
            raise TimeoutError(f"{session} is still at work:\n{screen}")
        return shown

    def result(self, session: str) -> Any:
        """Wait for the result of the Session's active or latest execution."""
        if (shown := self.settle(session))["session"]["state"] == "blocked":
            raise RuntimeError(f"{session} is blocked on {shown['session']['blocked_on']}")
        return shown["result"]

    def ask(self, session: str, prompt: str) -> Any:
        """Send a prompt, and wait for its result."""
        self.send(session, prompt)
        return self.result(session)

    def wait_for_event(
        self, session: str, kind: str, execution_seq: int | None = None, *, after: int = 0
    ) -> Any:
        """The Session's first event of that type after that seq, past or to come."""
        with contextlib.closing(self.connect()) as connection:
            connection.socket.settimeout(_PATIENCE_SECONDS)
            connection.call("event.subscribe", {"session": session, "after": after})
            while True:
                event = json.loads(connection.receive_line())
                if event["type"] == kind and execution_seq in (None, event.get("execution_seq")):
                    return event

    def wait_for_screen(self, session: str, text: str) -> None:
        """A repaint ends no wait of `fetch`, so this looks again several times a second."""
        cursor = None
        for _ in range(_PATIENCE_SECONDS * 10):
            if text in "\n".join(self.call("scrollback.read", session=session)["lines"]):
                return
            cursor = self.call("session.fetch", session=session, cursor=cursor, wait_ms=100)[
                "cursor"
            ]
        raise TimeoutError(f"{session} never showed {text!r}")

    def daemon(self) -> psutil.Process:
        return psutil.Process(self.call("server.read")["pid"])

    def reaper(self) -> psutil.Process:
        for child in self.daemon().children():
            with contextlib.suppress(psutil.Error):
                if child.cmdline()[-2:] == ["-m", "reaper"]:
                    return child
        raise LookupError("the daemon is between two reapers")

    def kill_daemon(self, *, reaper_too: bool = False) -> None:
        """SIGKILL it, and wait until it has gone. The next call starts another."""
        daemon = self.daemon()
        if reaper_too:
            reaper = self.reaper()
            daemon.suspend()  # or it would start another
            reaper.kill()
        daemon.kill()
        with open(self.paths.daemon_lock, "rb") as alive:
            fcntl.flock(alive, fcntl.LOCK_SH)

    def processes(self) -> list[psutil.Process]:
        """Every live process that has the rig's home, or works in its directories."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                inside = Path(process.cwd()).is_relative_to(self.root)
                if inside or process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return [process for process in found if process.pid != psutil.Process().pid]

    def close(self) -> None:
        try:
            stop_daemon(self.paths)
        finally:
            self.model.close()
            shutil.rmtree(self.root, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
