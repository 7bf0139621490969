"""Timing commands, and printing figures beside their targets."""

import contextlib
import subprocess
import time
from statistics import median

import psutil

_QUIET_SECONDS = 0.2


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def execute(rig, *argv):
    """No timeout, since waiting with one polls, and would round the time up."""
    options = {"env": rig.environment, "cwd": rig.work, "stdin": subprocess.DEVNULL}
    return subprocess.run(argv, capture_output=True, check=True, **options).stdout


def wait_for_quiet(rig):
    """So that no measurement pays for what the one before it left running."""

    def cpu_seconds():
        total = 0.0
        for process in processes:
            with contextlib.suppress(psutil.Error):
                total += sum(process.cpu_times()[:2])
        return total

    for _ in range(25):
        processes = rig.processes()
        before = cpu_seconds()
        time.sleep(_QUIET_SECONDS)
        if abs(cpu_seconds() - before) < _QUIET_SECONDS / 10:
            return


def print_heading(baseline):
    print(f"{'':34}{'dlgt':>10}{baseline:>16}{'ratio':>8}{'target':>8}")


def print_ratio(name, ours, theirs, target):
    """The samples are in pairs, and the ratio is the median of the pairs' ratios."""
    ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
    times = f"{median(ours) * 1000:7.1f} ms{median(theirs) * 1000:13.1f} ms"
    print(f"{name:34}{times}{ratio:8.2f}{target:8.2f}  {verdict(ratio, target)}", flush=True)


def verdict(figure, target):
    return "met" if figure <= target else "MISSED"
