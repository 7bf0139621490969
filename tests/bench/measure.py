"""Timing commands, and printing figures beside their targets."""

import contextlib
import os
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

    def used():
        total = 0.0
        for process in processes:
            with contextlib.suppress(psutil.Error):
                total += cpu_seconds(process)
        return total

    for _ in range(25):
        processes = rig.processes()
        before = used()
        time.sleep(_QUIET_SECONDS)
        if abs(used() - before) < _QUIET_SECONDS / 10:
            return


def print_heading(baseline):
    print(f"{'':34}{'dlgt':>10}{baseline:>16}{'ratio':>8}{'target':>8}")


def print_ratio(name, ours, theirs, target):
    """The samples are in pairs, and the ratio is the median of the pairs' ratios."""
    ratio = median(a / b for a, b in zip(ours, theirs, strict=True))
    times = f"{median(ours) * 1000:7.1f} ms{median(theirs) * 1000:13.1f} ms"
    print(f"{name:34}{times}{ratio:8.2f}{target:8.2f}  {verdict(ratio, target)}", flush=True)


def pss_mebibytes(*processes):
    return sum(process.memory_full_info().pss for process in processes) / 2**20


def terminals_of(rig):
    """The paths of the Sessions' PTYs, to write to as their programs would."""
    programs = [child for keeper in rig.daemon().children() for child in keeper.children()]
    return {os.readlink(f"/proc/{program.pid}/fd/1") for program in programs}


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def print_figure_heading():
    print(f"{'':50}{'dlgt':>10}{'target':>8}")


def print_figure(name, figure, target=None):
    judged = "" if target is None else f"{target:8}  {verdict(figure, target)}"
    print(f"{name:50}{figure:10.{3 if figure < 1000 else 9}g}{judged}", flush=True)


def verdict(figure, target):
    return "met" if figure <= target else "MISSED"
