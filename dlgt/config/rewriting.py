"""Replacing a user's files, so that a failure leaves each as it was."""

import contextlib
import errno
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from dlgt.protocol.errors import invalid


def rewrite(contents: Mapping[Path, bytes | None]) -> None:
    """None deletes. Links are followed, modes are kept, and all is written before any is moved."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if content is not None:
                real = Path(os.path.realpath(path))
                staged[path] = real.with_name(f".{real.name}.{secrets.token_hex(4)}")
                _stage(staged[path], content, like=real)
        for path in contents:
            if path in staged:
                staged[path].replace(os.path.realpath(path))
            else:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise invalid(f"cannot write {path}: {error.strerror}") from None
    finally:
        for temporary in staged.values():
            with contextlib.suppress(OSError):
                temporary.unlink()


def _stage(temporary: Path, content: bytes, like: Path) -> None:
    exists = like.exists()
    if exists and not os.access(like, os.W_OK):  # a rename would not mind
        raise OSError(errno.EACCES, "it is read-only")
    temporary.parent.mkdir(parents=True, exist_ok=True)
    with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if exists:
            os.fchmod(file.fileno(), like.stat().st_mode & 0o7777)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
