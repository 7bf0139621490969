"""Real Sessions started at once, half Claude Code and half Codex. SIZE is how many."""

import json
import time
from statistics import median

from measure import print_figure, print_figure_heading

from dlgt.testing.rig import Rig


def main(count=50):
    with Rig(real=True) as rig:
        started, callers, failures, times = time.time(), [], 0, []
        for number in range(count):
            harness = ("claude", "codex")[number % 2]
            (folder := rig.work / str(number)).mkdir()
            run = ("run", "--harness", harness, "--keep", "--timeout", "10m", "--", f"SAY:{number}")
            callers.append(rig.start(*run, cwd=folder))
        for number, caller in enumerate(callers):
            ran = json.loads(caller.communicate()[0])
            if ran["ok"] and ran["result"]["final_text"] == str(number):
                times.append(ran["result"]["completed_at_ms"] / 1000 - started)
            else:
                failures += 1
                print(ran)
    print_figure_heading()
    print_figure(f"of {count}, failed or timed out", failures, 0)
    for name, pick in (("first", min), ("median", median), ("last", max)) if times else ():
        print_figure(f"{name} answer, s", pick(times))
