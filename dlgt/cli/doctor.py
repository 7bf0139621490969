"""`doctor`: it reports, and repairs nothing."""

import os
import shlex
import stat
import subprocess
import sys
from collections.abc import Iterator

from dlgt import __version__
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.cli.skill import embedded_skill, skill_paths
from dlgt.client.connection import connect, connect_if_running
from dlgt.config.environment import find_executable, snapshot
from dlgt.config.origin import find_origin, newer_release
from dlgt.config.profiles import config_path, load_profiles
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError

Check = dict[str, str]


def doctor(invocation: Invocation, output: Output) -> None:
    paths = Paths.from_environment()
    checks = [
        _check("dlgt", "ok", f"{__version__} at {sys.argv[0]}, on Python {sys.version.split()[0]}")
    ]
    checks += [_config(), *_sockets(paths), *map(_cli, skill_paths()), *_skills()]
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


def _sockets(paths: Paths) -> Iterator[Check]:
    for version, path in paths.sockets_by_version().items():
        name = f"daemon {version}"
        try:
            connection = connect_if_running(path)
            mode = stat.S_IMODE(os.stat(path).st_mode)
        except FileNotFoundError:
            yield _check(name, "skip", "not running; it starts when needed")
        except DlgtError as error:
            yield _check(name, "fail", error.message, error.context.get("hint"))
        else:
            if connection is None:
                yield _check(name, "warn", f"nothing listens on {path}", f"rm {shlex.quote(path)}")
            elif mode != 0o600:
                yield _check(
                    name, "fail", f"{path} has mode {mode:o}", f"chmod 600 {shlex.quote(path)}"
                )
            else:
                pid = connection.call("server.read", {})["pid"]
                yield _check(name, "ok", f"pid {pid} on {path}, mode {mode:o}")


def _cli(name: str) -> Check:
    try:
        executable = find_executable(name, snapshot())
        ran = subprocess.run(
            [executable, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
    except DlgtError as error:
        return _check(name, "warn", error.message, error.context.get("hint"))
    except (OSError, subprocess.TimeoutExpired) as error:
        return _check(name, "fail", str(error), "install it again")
    said = (ran.stdout or ran.stderr).decode(errors="replace").strip()[:300]
    if ran.returncode:
        return _check(name, "fail", f"{executable} --version failed: {said}", "install it again")
    return _check(name, "ok", f"{said} at {executable}")


def _skills() -> Iterator[Check]:
    for name, path in skill_paths().items():
        install = f"dlgt skill > {shlex.quote(str(path))}"
        if not path.is_file():
            hint = f"mkdir -p {shlex.quote(str(path.parent))} && {install}"
            yield _check(f"{name} skill", "skip", "not installed", hint)
        elif path.read_bytes() == embedded_skill():
            yield _check(f"{name} skill", "ok", f"{path} is current")
        else:
            yield _check(f"{name} skill", "warn", f"{path} differs from this version's", install)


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
