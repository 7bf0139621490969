"""What sleeping Sessions cost the daemon and the reaper. SIZE is how many."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from footprint import WATCH_SECONDS, wake_ups
from measure import print_figure, print_figure_heading, pss_mebibytes, wait_for_quiet

from dlgt.cli.top.app import Top
from dlgt.testing.rig import Rig

# With the rig's own, about what a developer's shell has.
VARIABLES = {f"SETTING_{number}": f"{number} " + "x" * 50 for number in range(40)}
KEYS = 100


def add_sleepers(rig, numbers):
    def add(number):
        """No two have the same environment, as when they come from different shells."""
        environment = rig.environment | VARIABLES | {"OLDPWD": f"/projects/{number}"}
        harness = ("claude", "codex")[number % 2]
        session = rig.new("LINES:200", harness, environment=environment, title=f"task {number}")
        assert rig.result(session)["status"] == "completed"
        assert rig.call("session.sleep", session=session)["session"]["asleep"]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(add, numbers))
    wait_for_quiet(rig)


async def scroll_top(rig, count):
    """The CPU time of each press of Down, with all that it draws and fetches."""
    times = []
    async with (app := Top(rig.environment)).run_test(size=(120, 40)) as pilot:
        while len(app.table.entries) < count:
            await pilot.pause()
        for _ in range(KEYS):
            started = time.process_time()
            await pilot.press("down")
            times.append(time.process_time() - started)
    return median(times)


def main(count=1000):
    print_figure_heading()
    with Rig() as rig:
        both = daemon, _ = rig.daemon(), *rig.daemon().children()
        add_sleepers(rig, range(10))
        print_figure("PSS with 10 asleep, MiB", few := pss_mebibytes(*both), 60)
        add_sleepers(rig, range(10, count))
        print_figure(f"PSS with {count:,} asleep, MiB", many := pss_mebibytes(*both), 80)
        print_figure("for each further one, KiB", (many - few) * 1024 / max(count - 10, 1))
        assert len(daemon.children()) == 1
        print_figure(f"wake-ups in {WATCH_SECONDS} s", wake_ups(both), 0)
        print_figure("top: CPU time of a key, ms", asyncio.run(scroll_top(rig, count)) * 1000)
