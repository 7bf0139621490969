"""`doctor`: it reports, and repairs nothing."""

import contextlib
import os
import shlex
import shutil
import stat
import subprocess
import sys
from pathlib import Path

from dlgt import __version__
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.cli.setup import is_roster_current
from dlgt.cli.skill import embedded_skill
from dlgt.client.connection import connect, connect_if_running
from dlgt.config.callers import CALLERS
from dlgt.config.environment import find_executable, snapshot
from dlgt.config.origin import find_origin, newer_release
from dlgt.config.profiles import load_profiles
from dlgt.paths import Paths, config_path
from dlgt.protocol.errors import DlgtError
from dlgt.store.schema import examine

Check = dict[str, str]

_ANSWER_SECONDS = 3
_LITTLE_ROOM_BYTES = 16 * 2**20


def doctor(invocation: Invocation, output: Output) -> None:
    paths = Paths.from_environment()
    checks = [
        _check("dlgt", "ok", f"{__version__} at {sys.argv[0]}, on Python {sys.version.split()[0]}"),
        _config(),
        _store(paths.store),
        *(_daemon(version, path) for version, path in paths.sockets_by_version().items()),
        *(_cli(agent) for agent in ("codex", "claude")),
        *(_skill(agent, caller.skill) for agent, caller in CALLERS.items()),
        *(check for agent in CALLERS if (check := _roster(agent))),
    ]
    if invocation.has("--probe"):
        checks += [_app_server(paths, spawn=not invocation.has("--no-spawn")), _release()]
    found = {check["status"] for check in checks}
    output.is_human = not invocation.has("--json")
    output.succeed(
        {"status": next(s for s in ("fail", "warn", "ok") if s in found), "checks": checks}
    )


def _check(name: str, status: str, evidence: str, hint: object = None) -> Check:
    return {"id": name, "status": status, "evidence": evidence} | (
        {"hint": str(hint)} if hint else {}
    )


def _config() -> Check:
    if not os.path.exists(path := config_path()):
        return _check("config", "skip", f"there is no {path}")
    try:
        return _check("config", "ok", f"{path} has {len(load_profiles())} Profiles")
    except DlgtError as error:
        return _check("config", "fail", error.message, "correct the file")


def _store(path: str) -> Check:
    if not os.path.exists(path):
        return _check("store", "skip", "there is none yet; the daemon creates it")
    try:
        version, sessions = examine(path)
    except DlgtError as error:
        return _check("store", "fail", error.message, error.context.get("hint"))
    if (mode := stat.S_IMODE(os.stat(path).st_mode)) != 0o600:
        return _check(
            "store", "fail", f"{path} has mode {mode:o}", f"chmod 600 {shlex.quote(path)}"
        )
    size = f"{os.path.getsize(path) / 2**20:.1f} MiB"
    if shutil.disk_usage(path).free < _LITTLE_ROOM_BYTES:
        return _check("store", "warn", f"the disk of {path} is full, or nearly", "free some space")
    return _check("store", "ok", f"{path} is sound: format {version}, {sessions} Sessions, {size}")


def _daemon(version: str, path: str) -> Check:
    name, quoted = f"daemon {version}", shlex.quote(path)
    end_it = f"end the process whose pid is in {shlex.quote(Paths('', path).daemon_lock)}"
    try:
        connection = connect_if_running(path, _ANSWER_SECONDS)
        mode = stat.S_IMODE(os.stat(path).st_mode)
        if connection is None:
            return _check(name, "warn", f"nothing listens on {path}", f"rm {quoted}")
        with contextlib.closing(connection):
            pid = connection.call("server.read", {})["pid"]
    except FileNotFoundError:
        return _check(name, "skip", "not running; it starts when needed")
    except DlgtError as error:
        return _check(name, "fail", f"{path}: {error.message}", error.context.get("hint", end_it))
    except OSError, ValueError, KeyError, TypeError:
        return _check(name, "fail", f"what listens on {path} is not a dlgt daemon", f"rm {quoted}")
    if mode != 0o600:
        return _check(name, "fail", f"{path} has mode {mode:o}", f"chmod 600 {quoted}")
    return _check(name, "ok", f"pid {pid} on {path}, mode {mode:o}")


def _cli(name: str) -> Check:
    try:
        executable = find_executable(name, snapshot())
        ran = subprocess.run(
            [executable, "--version"],
            # Codex 0.177.4 writes into its home even for this, unless it cannot.
            env=os.environ | {"CODEX_HOME": os.devnull},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
    except DlgtError as error:
        return _check(name, "warn", error.message, error.context.get("hint"))
    except (OSError, subprocess.TimeoutExpired) as error:
        return _check(name, "fail", str(error), "install it again")
    said = (ran.stdout or ran.stderr).decode(errors="replace").strip()[:300]
    if ran.returncode:
        return _check(name, "fail", f"{executable} --version failed: {said}", "install it again")
    return _check(name, "ok", f"{said} at {executable}")


def _skill(agent: str, path: Path) -> Check:
    name, install = f"{agent} skill", f"dlgt setup --harness {agent}"
    try:
        if path.read_bytes() == embedded_skill():
            return _check(name, "ok", f"{path} is current")
    except FileNotFoundError:
        return _check(name, "skip", "not installed", install)
    except OSError as error:
        return _check(name, "fail", f"{path}: {error.strerror}", "make it a readable file")
    return _check(name, "warn", f"{path} differs from this version's", install)


def _roster(agent: str) -> Check | None:
    name = f"{agent} roster"
    try:
        is_current = is_roster_current(agent)
    except DlgtError as error:
        return _check(name, "fail", error.message, "correct the file")
    if is_current is False:
        return _check(name, "warn", "differs from the config's", f"dlgt setup --harness {agent}")
    return _check(name, "ok", "is current") if is_current else None


def _app_server(paths: Paths, *, spawn: bool) -> Check:
    params: dict[str, object] = {"harness": "codex", "environment": snapshot()}
    try:
        listed = connect(paths, spawn=spawn).call("model.list", params)
    except DlgtError as error:
        hint = error.context.get("hint") or "run `codex app-server` to see why"
        return _check("codex app-server", "fail", error.message, hint)
    return _check("codex app-server", "ok", f"it lists {len(listed['models'])} models")


def _release() -> Check:
    if (origin := find_origin()) is None:
        return _check("release", "skip", "this copy was not installed from a git URL")
    try:
        version = newer_release(origin)
    except OSError as error:
        return _check(
            "release", "warn", f"cannot list releases: {error}", "check access to the origin"
        )
    if version:
        return _check("release", "warn", f"{version} is out", "dlgt update")
    return _check("release", "ok", f"{__version__} is the latest")
