"""The `api` Harness: what a Session costs, how fast many run, and whether age slows one."""

# `python tests/bench/api.py idle_cost|bursts|ageing COUNT` runs one part at another size.

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from measure import execute, print_heading, print_ratio, seconds, verdict, wait_for_quiet

from dlgt.testing.isolation import isolate
from dlgt.testing.rig import Rig

MODEL = "anthropic/scripted"
BURSTS, TIMED_TURNS = 3, 300
PROMPT = "SAY:done\n" + "Here is some more about the task. " * 10


def idle_cost(idle=5000):
    def start(count):
        with ThreadPoolExecutor(8) as pool:
            results = pool.map(
                lambda _: rig.result(rig.new(PROMPT, "api", model=MODEL)), range(count)
            )
            assert {result["final_text"] for result in results} == {"done"}
        wait_for_quiet(rig)
        return [process.memory_info().rss / 1000 for process in (daemon, worker())]

    def worker():
        return next(p for p in daemon.children(recursive=True) if "dlgt.agent" in p.cmdline())

    with Rig() as rig:
        daemon = rig.daemon()
        before, after = start(8), start(idle)
        sessions = rig.call("session.list")["sessions"]
        assert sum(s["state"] == "idle" and not s.get("asleep") for s in sessions) > idle
    in_daemon, in_worker = ((b - a) / idle for a, b in zip(before, after, strict=True))
    total = in_daemon + in_worker
    print(f"{'KB for each idle Session':50}{total:10.1f}{45:8}  {verdict(total, 45)}")
    print(f"  daemon {in_daemon:.1f} and worker {in_worker:.1f}, on {sum(before) / 1000:.0f} MB\n")


def bursts(at_once=1024):
    """Each side runs in a process of its own, so neither shares an interpreter with the model."""

    def timed(side, argument):
        wait_for_quiet(rig)
        driver = Path(__file__).with_name("api_burst.py")
        return float(execute(rig, sys.executable, driver, side, str(at_once), argument))

    with Rig() as rig:
        rig.result(rig.new(PROMPT, "api", model=MODEL))
        body = json.dumps(rig.model.requests[0].body)
        pairs = [(timed("dlgt", PROMPT), timed("sdk", body)) for _ in range(BURSTS)]
        assert all(request.body == rig.model.requests[0].body for request in rig.model.requests)
    print_heading("bare SDK loop")
    print_ratio(f"{at_once} one-turn Sessions at once", *zip(*pairs, strict=True), 1.5)


def ageing(stored=5000):
    """Both conversations are compacted as they go, so their contexts go through the same sizes."""

    def turn(session):
        rig.model.requests.clear()
        taken = seconds(rig.ask, session, PROMPT)
        return taken, len(json.dumps(rig.model.requests[-1].body))

    with Rig() as rig:
        launch = {"model": MODEL, "harness_options": ["context_tokens=4000"]}
        old, young = (rig.new(PROMPT, "api", **launch) for _ in range(2))
        for session, count in ((old, stored), (young, 30)):
            rig.result(session)
            for _ in range(count):
                turn(session)
        samples = zip(*((*turn(old), *turn(young)) for _ in range(TIMED_TURNS)), strict=True)
    old_times, old_sizes, young_times, young_sizes = samples
    assert abs(mean(old_sizes) / mean(young_sizes) - 1) < 0.05
    print_heading("young one")
    print_ratio(f"a turn after {stored} stored", old_times, young_times, 1.2)


def main():
    idle_cost()
    bursts()
    ageing()


if __name__ == "__main__":
    isolate()
    {part.__name__: part for part in (idle_cost, bursts, ageing)}[sys.argv[1]](int(sys.argv[2]))
