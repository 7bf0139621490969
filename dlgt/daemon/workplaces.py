"""Giving a Harness a directory and a process tree to run in."""

import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from attrs import frozen

from dlgt.config.environment import for_our_terminal
from dlgt.harness.interface import Workplace
from dlgt.process.reaper_link import ReaperLink
from dlgt.process.tree import open_process_tree


@frozen
class Workplaces:
    parent: str
    link: ReaperLink

    @contextlib.asynccontextmanager
    async def open(self, executable: str, environment: dict[str, str]) -> AsyncIterator[Workplace]:
        with tempfile.TemporaryDirectory(dir=self.parent, ignore_cleanup_errors=True) as directory:
            async with open_process_tree(self.link) as processes:
                yield Workplace(
                    executable=executable,
                    environment=for_our_terminal(environment),
                    directory=Path(directory),
                    processes=processes,
                )
