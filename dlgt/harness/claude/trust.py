"""Recording a workspace as trusted in Claude Code's state file."""

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dlgt.harness.claude.launch import home
from dlgt.harness.interface import HarnessError

_ACCEPTED = "hasTrustDialogAccepted"
_STALE_LOCK_SECONDS = 12  # when Claude Code itself takes a lock over


def trust(cwd: Path, environment: Mapping[str, str]) -> None:
    """Blocks. Writes only if the trust is missing."""
    file = Path(environment.get("CLAUDE_CONFIG_DIR") or home(environment)) / ".claude.json"
    try:
        if _is_trusted(cwd, _read(file)):
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        with _locked(file):
            state = _read(file)
            state["projects"].setdefault(str(cwd), {})[_ACCEPTED] = True
            _replace(file.resolve(), state)
    except OSError as error:
        raise HarnessError(f"cannot record workspace trust in {file}: {error.strerror}") from None


def _read(file: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = json.loads(file.read_bytes())
        if not all(isinstance(entry, dict) for entry in state.setdefault("projects", {}).values()):
            raise ValueError("an entry of `projects` is not an object")
    except FileNotFoundError:
        return {"projects": {}}
    except (ValueError, AttributeError) as error:
        raise HarnessError(f"{file} does not parse, and was left as it is: {error}") from None
    return state


def _is_trusted(cwd: Path, state: dict[str, Any]) -> bool:
    for directory in (cwd, *cwd.parents):
        if state["projects"].get(str(directory), {}).get(_ACCEPTED):
            return True
        if (directory / ".git").exists():  # a parent's trust does not reach into a repository
            break
    return False


@contextlib.contextmanager
def _locked(file: Path) -> Iterator[None]:
    """Claude Code's lock is a directory, so there is nothing to block on. It is held briefly."""
    lock, pause = file.with_name(f"{file.name}.lock"), 0.001
    give_up = time.monotonic() + _STALE_LOCK_SECONDS
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            with contextlib.suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK_SECONDS:
                    lock.rmdir()
                elif time.monotonic() > give_up:
                    raise HarnessError(f"another program keeps {lock} locked") from None
            time.sleep(pause := min(pause * 2, 0.05))
    try:
        yield
    finally:
        with contextlib.suppress(FileNotFoundError):
            lock.rmdir()


def _replace(file: Path, state: dict[str, Any]) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=file.parent, prefix=f"{file.name}.dlgt-")
    try:
        with open(descriptor, "w") as output:
            json.dump(state, output, indent=2)
            output.flush()
            os.fsync(descriptor)
        os.replace(temporary, file)
    except OSError:
        os.unlink(temporary)
        raise
