"""Finds and ends the processes of a launch. The daemon and the reaper both end them this way.

A launch's roots are its keepers (see `keeper.py`). Its members are their descendants, and any
process that has inherited its marker variable. psutil refuses to signal a reused pid.
"""

import contextlib
import os
import signal
import time
from collections.abc import Collection, Iterable

import psutil

MARKER_VARIABLE = "DLGT_LAUNCH"
GRACE_SECONDS = 1.0
# A process in uninterruptible sleep dies when it wakes; nobody should wait for that.
_GIVE_UP_SECONDS = 5.0


def end_launches(
    keepers: Collection[psutil.Process], markers: Collection[str], grace: float
) -> None:
    """Give the programs `grace` seconds to exit by themselves, then kill whatever is left."""
    if grace:
        psutil.wait_procs(_terminate_programs(keepers), timeout=grace)
    deadline = time.monotonic() + _GIVE_UP_SECONDS
    # A member may fork between the listing and the signal, so list again until none is left.
    while time.monotonic() < deadline and _kill(_members(keepers, markers)):
        pass
    # Last, since they are what holds orphans in the tree.
    for keeper in keepers:
        with contextlib.suppress(psutil.Error):
            keeper.kill()


def marker_of_keeper(process: psutil.Process) -> str | None:
    match process.cmdline():
        case [_, "-IS", script, _, marker] if script.endswith("/reaper/keeper.py"):
            return marker
    return None


def end_strays(daemons: Collection[str]) -> None:
    """End the launches of daemons that died with their reapers. A marker starts with one's id."""
    keepers, markers = [], set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            own = marker_of_keeper(process)
            marker = own or process.environ().get(MARKER_VARIABLE, "")
            if marker.partition("-")[0] in daemons:
                markers.add(marker)
                keepers += [process] if own else []
    if markers:
        end_launches(keepers, markers, 0)


def end_commands(keeper: psutil.Process, started_after: float) -> None:
    """Kill the commands that a program has started since a time on psutil's clock.

    Agent CLIs give each command a session of its own. Their own helpers share theirs, and what
    an older command forks, such as a dev server's worker, belongs to that command.
    """
    old_processes: set[int] = set()
    old_sessions = {keeper.pid}
    recent: list[tuple[psutil.Process, int]] = []
    for process in _descendants(keeper):  # parents come before their children
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            session = os.getsid(process.pid)
            if session == keeper.pid:
                continue
            if process.create_time() < started_after or process.ppid() in old_processes:
                old_processes.add(process.pid)
                old_sessions.add(session)
            else:
                recent.append((process, session))
    _kill(process for process, session in recent if session not in old_sessions)


def has_commands(keeper: psutil.Process) -> bool:
    """Whether a command, or an orphan that one has left, runs beside the keeper's program."""
    children = 0
    for process in _descendants(keeper):
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            children += process.ppid() == keeper.pid
            if children > 1 or os.getsid(process.pid) != keeper.pid:
                return True
    return False


def _terminate_programs(keepers: Iterable[psutil.Process]) -> list[psutil.Process]:
    programs = []
    for keeper in keepers:
        with contextlib.suppress(psutil.Error, OSError):
            in_group = [child for child in keeper.children() if os.getpgid(child.pid) == keeper.pid]
            if in_group:
                os.killpg(keeper.pid, signal.SIGTERM)
                programs += in_group
    return programs


def _descendants(keeper: psutil.Process) -> list[psutil.Process]:
    try:
        return keeper.children(recursive=True)
    except psutil.Error:
        return []


def _members(keepers: Collection[psutil.Process], markers: Collection[str]) -> set[psutil.Process]:
    members = {process for keeper in keepers for process in _descendants(keeper)}
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(MARKER_VARIABLE) in markers:
                members.add(process)
    return members


def _kill(processes: Iterable[psutil.Process]) -> bool:
    """Kill them and wait for them to go. Say whether any was alive."""
    killed = []
    for process in processes:
        with contextlib.suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                process.kill()
                killed.append(process)
    # Short, because one whose parent does not collect it stays listed as a zombie.
    psutil.wait_procs(killed, timeout=0.1)
    return bool(killed)
