"""A git repository of releases made from this checkout, and copies of dlgt installed from it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from dlgt import __version__
from dlgt.testing.rig import Outcome

CHECKOUT = Path(__file__).parents[1]
CURRENT, NEXT = __version__, "99.10.0"


def installer_environment(rig, cache):
    """Installers find every dependency in the folder that nox has prepared."""
    wheels = os.environ.get("DLGT_TEST_WHEELS")
    assert wheels, "DLGT_TEST_WHEELS is not set; `./dev test` prepares it"
    settings = rig.root / "uv.toml"
    settings.write_text(f'no-index = true\nfind-links = ["{wheels}"]\n')
    return {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels,
        "UV_CONFIG_FILE": str(settings),
        "UV_CACHE_DIR": str(cache),
        "UV_PYTHON": os.path.realpath(sys.executable),
        "UV_TOOL_BIN_DIR": str(rig.root / "tools"),
    }


class Repository:
    """It starts with one release, of the checkout as it is."""

    def __init__(self, rig, cache):
        self.rig = rig
        self.path = rig.root / "origin"
        self.url = self.path.as_uri()
        rig.environment |= installer_environment(rig, cache)
        for package in ("dlgt", "reaper"):
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(CHECKOUT / package, self.path / package, ignore=ignored)
        for file in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(CHECKOUT / file, self.path)
        self.run("git", "init")
        self.release(CURRENT)

    def run(self, *argv):
        ran = subprocess.run(
            argv, cwd=self.path, env=self.rig.environment, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr

    def release(self, version, tag=None):
        (self.path / "dlgt" / "__init__.py").write_text(f'__version__ = "{version}"\n')
        self.run("git", "add", "--all")
        self.run("git", "commit", "--allow-empty", "--message", version)
        self.run("git", "tag", tag or f"v{version}")

    def install(self, version=CURRENT, *, installer="uv pip", source=None):
        source = source or f"git+{self.url}@v{version}"
        if installer == "uv tool":
            self.run("uv", "tool", "install", source)
            return Copy(self.rig, self.rig.root / "tools")
        prefix = self.rig.root / f"copy-{version}"
        self.run("uv", "venv", prefix)
        if installer == "pip":
            self.run("uv", "pip", "install", "--python", prefix, "pip")
            self.run(prefix / "bin" / "python", "-m", "pip", "install", "--no-compile", source)
        else:
            self.run("uv", "pip", "install", "--python", prefix, source)
        return Copy(self.rig, prefix / "bin")


class Copy:
    """An installed dlgt that shares the rig's home."""

    def __init__(self, rig, scripts):
        self._rig = rig
        self.command = scripts / "dlgt"

    def cli(self, *arguments, env=None) -> Outcome:
        path = f"{self.command.parent}{os.pathsep}{self._rig.environment['PATH']}"
        return self._rig.cli(*arguments, env={"PATH": path, **(env or {})})


def stop_other_daemons(rig):
    """The rig stops only the daemon of the version under test."""
    for socket in rig.paths.sockets_by_version().values():
        rig.cli("server", "stop", env={"DLGT_SOCKET": socket})
