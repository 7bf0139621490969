"""What the daemon and the reaper cost while nothing happens."""

import time

import psutil
from measure import print_figure, print_figure_heading, pss_mebibytes, wait_for_quiet

from dlgt.testing.rig import Rig

# trio keeps a worker thread for ten seconds after its last job, and its exit is a wake-up.
SETTLE_SECONDS = 11
WATCH_SECONDS = 20


def wake_ups(processes):
    def switches():
        threads = [psutil.Process(t.id) for process in processes for t in process.threads()]
        return {thread.pid: sum(thread.num_ctx_switches()) for thread in threads}

    time.sleep(SETTLE_SECONDS)
    before = switches()
    time.sleep(WATCH_SECONDS)
    return sum(count - before.get(thread, 0) for thread, count in switches().items())


def main():
    print_figure_heading()
    with Rig(real=True) as rig:
        daemon = rig.daemon()
        (reaper,) = daemon.children()
        wait_for_quiet(rig)
        print_figure("PSS with no Session, MiB", pss_mebibytes(daemon, reaper), 50)
        watched = f"wake-ups in {WATCH_SECONDS} s"
        print_figure(f"{watched}, no Session", wake_ups([daemon, reaper]), 0)
        for harness in ("claude", "codex"):
            assert rig.result(rig.new("hello", harness))["status"] == "completed"
        print_figure(f"{watched}, an idle Claude and Codex", wake_ups([daemon, reaper]), 0)
