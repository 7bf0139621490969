"""Giving a Harness a directory and a process tree to run in."""

import contextlib
import secrets
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from attrs import field, frozen

from dlgt.config.environment import for_our_terminal
from dlgt.harness.interface import Host, Workplace
from dlgt.process.tree import open_process_tree


@frozen
class Workplaces:
    parent: Path
    host: Host
    _latest: list[dict[str, str]] = field(factory=list, init=False)

    def share(self, environment: dict[str, str]) -> dict[str, str]:
        """A farm's Sessions have much the same environments, and keep them while they sleep."""
        if environment not in self._latest:
            known = {text: text for old in self._latest for pair in old.items() for text in pair}
            shared = {known.get(k, k): known.get(v, v) for k, v in environment.items()}
            self._latest[:] = [shared, *self._latest[:7]]
        return self._latest[self._latest.index(environment)]

    @contextlib.asynccontextmanager
    async def open(self, executable: str, environment: dict[str, str]) -> AsyncIterator[Workplace]:
        directory = f"{self.parent}/{secrets.token_hex(6)}"
        # A worker that runs dlgt must find this daemon.
        environment = self.share({"DLGT_HOME": str(self.host.home)} | for_our_terminal(environment))
        try:
            async with open_process_tree(self.host.link) as processes:
                yield Workplace(
                    executable=executable,
                    environment=environment,
                    directory=directory,
                    processes=processes,
                    host=self.host,
                )
        finally:
            shutil.rmtree(directory, ignore_errors=True)
