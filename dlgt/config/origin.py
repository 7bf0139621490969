"""Where this copy was installed from, and which releases are there."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import dlgt

_RELEASE_TAG = re.compile(r"refs/tags/v(\d+\.\d+\.\d+)$", re.MULTILINE)


class Origin(NamedTuple):
    url: str
    installer: str


def find_origin() -> Origin | None:
    """Installers record a git URL in the package's metadata (PEP 610)."""
    # Not importlib.metadata: it would add a megabyte to the daemon.
    metadata = Path(dlgt.__file__).parent.parent / f"dlgt-{dlgt.__version__}.dist-info"
    try:
        recorded = json.loads((metadata / "direct_url.json").read_bytes())
        installer = (metadata / "INSTALLER").read_text().strip()
        return Origin(recorded["url"], installer) if recorded["vcs_info"]["vcs"] == "git" else None
    except OSError, ValueError, KeyError:
        return None


def newer_release(origin: Origin) -> str | None:
    """Blocks. Releases are tags such as v1.2.3. Raises OSError if they cannot be listed."""
    try:
        listing = subprocess.run(
            ["git", "ls-remote", "--tags", "--refs", "--", origin.url],
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=20,
        )
    except subprocess.TimeoutExpired:
        raise OSError("git ls-remote gave no answer") from None
    except FileNotFoundError:
        raise OSError("git is not on PATH") from None
    if listing.returncode:
        raise OSError(listing.stderr.strip())
    newest = max([dlgt.__version__, *_RELEASE_TAG.findall(listing.stdout)], key=_numbers)
    return None if newest == dlgt.__version__ else newest


def install_command(origin: Origin, version: str) -> list[str]:
    """Always by URL: the name `dlgt` on PyPI belongs to another project."""
    requirement, prefix = f"git+{origin.url}@v{version}", Path(sys.prefix)
    if (prefix / "uv-receipt.toml").exists():
        return ["uv", "tool", "install", "--compile-bytecode", requirement]
    if (prefix / "pipx_metadata.json").exists():
        return ["pipx", "install", "--force", requirement]
    if origin.installer == "uv":
        return ["uv", "pip", "install", "--compile-bytecode", f"--python={prefix}", requirement]
    return [sys.executable, "-m", "pip", "install", requirement]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]
