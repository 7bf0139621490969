"""What the processes of Sessions hold. It is measured here, to cost the daemon nothing."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence

import psutil


def measure(keepers: Mapping[int, Sequence[int]]) -> dict[int, int]:
    """From each Session's keepers to the bytes of all that descends from them."""
    children: dict[int, list[int]] = {}
    for process in psutil.process_iter(["ppid"]):
        children.setdefault(process.info["ppid"], []).append(process.pid)

    def family(pids: Sequence[int]) -> Iterator[int]:
        waiting = list(pids)
        while waiting:
            yield (pid := waiting.pop())
            waiting += children.pop(pid, ())

    return {key: sum(map(_bytes_of, family(pids))) for key, pids in keepers.items()}


def _bytes_of(pid: int) -> int:
    """Where the system can, pages that Sessions share are divided among them."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if sys.platform == "linux":
            with contextlib.suppress(psutil.AccessDenied):
                return int(process.memory_full_info().pss)
        return int(process.memory_info().rss)
    return 0
