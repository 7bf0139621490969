"""Reading and replacing text files. These block, so they run in threads."""

import os
import secrets
import stat
from pathlib import Path

from dlgt.agent.history import FILE_NAME

MAX_FILE_BYTES = 10 * 1024 * 1024


def read_start(path: Path, count: int) -> bytes:
    """Only of a regular file: a pipe or a device could hold the reader for ever."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError(f"{path} is not a regular file")
    if path.resolve().name.startswith(FILE_NAME):  # closing it would drop SQLite's locks on it
        raise ValueError(f"{path} is a database")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return file.read(count)


def read_text(path: Path) -> str:
    is_huge = path.stat().st_size > MAX_FILE_BYTES
    if is_huge or len(data := read_start(path, MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MiB; use the shell")
    if b"\0" in data:
        raise ValueError(f"{path} is a binary file")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None


def replace_text(path: Path, text: str) -> int:
    """Write the file whole or not at all, keeping its mode. `path` has its links resolved."""
    if len(data := text.encode()) > MAX_FILE_BYTES:
        raise ValueError(f"the text is larger than {MAX_FILE_BYTES // 2**20} MiB")
    if (exists := path.exists()) and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    if exists and not os.access(path, os.W_OK):
        raise ValueError(f"{path} is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".dlgt-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            if exists:
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return len(data)
