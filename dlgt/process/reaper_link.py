"""The daemon's end of the control pipe to the reaper."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import trio

import reaper

_RESTART_PAUSE_SECONDS = 0.1


class ReaperLink:
    def __init__(self, directory: Path, daemon: str) -> None:
        self.daemon = daemon
        # An update replaces the installed package under a running daemon, so it runs a copy.
        self._code = directory
        shutil.copytree(Path(reaper.__file__).parent, directory / "reaper", dirs_exist_ok=True)
        self.keeper_script = str(self._code / "reaper" / "keeper.py")
        # Forked children write here too, so the number stays the same when the reaper changes.
        self.fd = os.open(os.devnull, os.O_WRONLY)
        self._keepers: dict[str, list[int]] = {}

    def announce(self, marker: str, pid: int) -> None:
        """Tell the reaper of a keeper. A forked child calls this before it runs anything."""
        self._write(f"+ {marker} {pid}\n")

    def register(self, marker: str, pid: int) -> None:
        """Announce a keeper, now and to every later reaper."""
        self._keepers.setdefault(marker, []).append(pid)
        self.announce(marker, pid)

    def forget(self, marker: str) -> None:
        self._keepers.pop(marker, None)
        self._write(f"- {marker}\n")

    def forget_keeper(self, marker: str, pid: int) -> None:
        """It has ended, so a later reaper must not take its pid for one of ours."""
        self._keepers[marker].remove(pid)

    def _write(self, line: str) -> None:
        with contextlib.suppress(BrokenPipeError):  # its successor is told everything
            os.write(self.fd, line.encode())

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Keep a reaper alive until cancelled."""
        process = await self._start_reaper()
        task_status.started()
        try:
            while True:
                earliest = trio.current_time() + _RESTART_PAUSE_SECONDS
                await process.wait()
                await trio.sleep_until(earliest)  # one that dies as it starts must not spin us
                process = await self._start_reaper()
        finally:
            os.close(self.fd)
            with trio.move_on_after(10, shield=True):
                await process.wait()

    async def _start_reaper(self) -> trio.Process:
        read_end, write_end = os.pipe()
        try:
            process = await trio.lowlevel.open_process(
                [sys.executable, "-m", "reaper"],
                stdin=read_end,
                stdout=subprocess.DEVNULL,
                cwd=self._code,
                start_new_session=True,
            )
            os.dup2(write_end, self.fd, inheritable=False)
        finally:
            os.close(read_end)
            os.close(write_end)
        for marker, pids in self._keepers.items():
            for pid in pids:
                self.announce(marker, pid)
        return process
