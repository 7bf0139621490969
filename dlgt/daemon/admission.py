"""Keeping a farm within the machine: launches are paced, and idle Sessions make room."""

import contextlib
import os
import resource
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import psutil
import trio

from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Ability, State
lazy from dlgt.daemon.directory import Directory
lazy from dlgt.daemon.session import Session

_SESSION_BYTES = 150 * 1024 * 1024
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")
_SPARE_DESCRIPTORS = 32
_LAUNCH_DESCRIPTORS = 12


def raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):  # macOS has a lower cap than it reports
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**16)), hard))


def refuse_at_descriptor_limit(launches: int = 1) -> None:
    """Refuse while there is room left for clients, and for the launches that are under way."""
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if psutil.Process().num_fds() + launches * _LAUNCH_DESCRIPTORS > limit - _SPARE_DESCRIPTORS:
        remedy = "stop or sleep some Sessions, or raise `ulimit -Hn` and restart the daemon"
        message = f"the daemon is near its limit of {limit} open files; {remedy}"
        raise DlgtError("LAUNCH_FAILED", message)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _memory_bytes() -> int:
    """The machine's, or less in a container that has a limit."""
    total: int = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):
        return min(total, int(_CONTAINER_MEMORY.read_text()))
    return total


def could_sleep(session: Session) -> bool:
    """As far as the daemon knows. Its worker is asked about background work."""
    return bool(
        session.state is State.IDLE
        and session.running
        and not (session.asleep or session.lease)
        and session.inbox.is_empty
        and Ability.RESUME in session.harness.capabilities.abilities
    )


class Admission:
    def __init__(self) -> None:
        self.default_max_awake = max(_memory_bytes() // 2 // _SESSION_BYTES, 2)
        self.max_awake = self.default_max_awake
        self.awake: set[Session] = set()
        # Asked to sleep early; each stays here until it has slept, or has worked again.
        self.asked: dict[Session, float] = {}
        self.slots = trio.CapacityLimiter(2 * _cores())

    @contextlib.asynccontextmanager
    async def slot(self, session: Session) -> AsyncIterator[None]:
        if session.harness.capabilities.is_light:
            yield
            return
        if session.state is not State.IDLE:  # a wake has the setting of an earlier day
            self.max_awake = session.launching.max_awake or self.default_max_awake
        session.directory.changes.notify()
        async with self.slots:
            refuse_at_descriptor_limit(self.slots.borrowed_tokens)
            self.awake.add(session)
            session.directory.changes.notify()
            yield

    def leave(self, session: Session) -> None:
        self.awake.discard(session)
        self.asked.pop(session, None)

    def _next_to_sleep(self) -> Session | None:
        """Work is never held back, so the limit is passed while too few Sessions are idle."""
        if len(self.awake) <= self.max_awake:
            return None
        staying = [s for s in self.awake if not (s.asleep or s.is_drowsy)]
        idle = (s for s in staying if could_sleep(s) and self.asked.get(s) != s.since)
        is_over = len(staying) > self.max_awake
        return min(idle, key=lambda session: session.since, default=None) if is_over else None

    async def run(self, directory: Directory) -> None:
        while True:
            await directory.changes.until(self._next_to_sleep)
            if session := self._next_to_sleep():
                self.asked[session], session.is_drowsy = session.since, True
                session.changes.notify()
