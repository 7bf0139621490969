"""`update`."""

import json
import subprocess
import sys

from dlgt import __version__
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.config.callers import CALLERS
from dlgt.config.origin import find_origin, install_command, newer_release
from dlgt.protocol.errors import DlgtError

_INSTALLED_DLGT = [sys.executable, "-P", "-m", "dlgt"]


def update(invocation: Invocation, output: Output) -> None:
    if (origin := find_origin()) is None:
        hint = "install the new version the way you installed this one, by path or git URL"
        raise DlgtError("UNSUPPORTED", "this copy was not installed from a git URL", hint=hint)
    # Nothing more can be imported once the package has been replaced.
    __import__("dlgt.cli.human")
    try:
        version = newer_release(origin)
        if version:
            _run(install_command(origin, version))
            _confirm_installed(version)
        skill = _run([*_INSTALLED_DLGT, "skill"])
        installed = [caller.skill for caller in CALLERS.values() if caller.skill.exists()]
        for path in installed:
            path.write_bytes(skill)
    except OSError as error:
        raise DlgtError("UPDATE_FAILED", str(error)) from None
    output.succeed(
        {
            "updated": version is not None,
            "previous_version": __version__,
            "version": version or __version__,
            "skills": [str(path) for path in installed],
        }
    )


def _confirm_installed(version: str) -> None:
    """An installer can succeed and yet put it elsewhere, and a tag can hold another version."""
    if (found := json.loads(_run([*_INSTALLED_DLGT, "--version"]))["version"]) != version:
        raise OSError(f"the tag v{version} was installed, but this copy is now {found}")


def _run(argv: list[str]) -> bytes:
    ran = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True)
    if ran.returncode:
        raise OSError(f"{argv[0]} failed: {ran.stderr.decode(errors='replace').strip()[-1500:]}")
    return ran.stdout
