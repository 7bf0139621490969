"""`read`, `write` and `edit`."""

import os
import threading
from pathlib import Path
from typing import Self

import trio
from attrs import evolve, frozen

from dlgt.agent.entries import clip
from dlgt.agent.files import MAX_FILE_BYTES, read_text, replace_text
from dlgt.agent.tools.tool import Tool, ToolError, argument
lazy from dlgt.agent.turn import Turn

# Two Sessions that edit one file must not lose each other's change.
_LOCKS = [threading.Lock() for _ in range(64)]


@frozen
class _OnFile(Tool):
    path: str = argument("Absolute, or relative to the working directory")

    def resolved(self, turn: Turn) -> Self:
        """With its links followed, so that an approval is for the file that is touched."""
        path, settings = self.path, turn.session.settings
        if path.startswith("~/") and (home := settings.environment.get("HOME")):
            path = home + path[1:]
        return evolve(self, path=os.path.realpath(settings.cwd / path))

    def summary(self, turn: Turn) -> str:
        return self.path

    async def run(self, turn: Turn) -> str:
        path = Path(self.path)

        def work() -> str:
            if os.path.realpath(path) != self.path:
                raise ToolError(f"{path} came to lead elsewhere while the call waited")
            with _LOCKS[hash(path) % len(_LOCKS)]:
                return self._apply(path, turn.session.settings.options.tool_output_bytes)

        return await trio.to_thread.run_sync(work)

    def _apply(self, path: Path, output_bytes: int) -> str:
        raise NotImplementedError


@frozen
class Read(_OnFile):
    description = "Read a text file. A long one comes in parts."
    kind = "read"

    line: int = argument("The first line to read, from 1", 1)
    count: int = argument("How many lines", 2000)

    def _apply(self, path: Path, output_bytes: int) -> str:
        if self.line < 1 or self.count < 1:
            raise ToolError("line and count must be at least 1")
        # As bytes, which split only where an editor would.
        lines = read_text(path).encode().splitlines(keepends=True)
        if self.line > max(len(lines), 1):
            raise ToolError(f"{path} has only {len(lines)} lines")
        shown, room = list[str](), output_bytes
        for line in lines[self.line - 1 : self.line - 1 + self.count]:
            if (room := room - len(line)) < 0 and shown:
                break
            shown.append(clip(line.decode(), output_bytes))
        if (following := self.line + len(shown)) <= len(lines):
            shown.append(f"\n[There are {len(lines)} lines; the next is line {following}.]")
        return "".join(shown) or "[The file is empty.]"


@frozen
class Write(_OnFile):
    description = "Create a text file, with its directories, or replace all of one."
    kind = "edit"

    content: str = argument("The whole text")

    def _apply(self, path: Path, output_bytes: int) -> str:
        return f"Wrote {replace_text(path, self.content)} bytes to {path}"


@frozen
class Edit(_OnFile):
    description = "Replace exact text in a file."
    kind = "edit"

    old: str = argument("The text to replace. It must occur once, unless `all` is set")
    new: str = argument("What takes its place")
    all: bool = argument("Replace every occurrence", False)

    def _apply(self, path: Path, output_bytes: int) -> str:
        if not self.old:
            raise ToolError("old is empty")
        text, old, new = read_text(path), self.old, self.new
        if "\r" not in old + new and text.count("\r\n") == text.count("\n") > 0:
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if (first := text.find(old)) < 0:
            raise ToolError(f"old does not occur in {path}")
        # `count` would miss occurrences that overlap.
        if not self.all and text.find(old, first + 1) >= 0:
            raise ToolError(f"old occurs more than once in {path}; add context, or set all")
        count = text.count(old)
        if len(text) + count * (len(new) - len(old)) > MAX_FILE_BYTES:
            raise ToolError(f"{path} would be larger than {MAX_FILE_BYTES // 2**20} MiB")
        replace_text(path, text.replace(old, new))
        return f"Replaced {count} in {path}"
