"""`run` on a live Session and on a sleeping one. SIZE is the rounds."""

import json
from collections import defaultdict

from latency import ANSWER, ONE_SHOTS, PROMPT
from measure import execute, print_heading, print_ratio, seconds, wait_for_quiet

from dlgt.testing.rig import Rig


def run(rig, *options):
    ran = json.loads(execute(rig, "dlgt", "run", *options, "--", PROMPT))
    assert ran["result"]["final_text"] == ANSWER, ran


def one_round(rig, harness):
    def when_quiet(*options):
        wait_for_quiet(rig)
        return seconds(run, rig, *options)

    wait_for_quiet(rig)
    times = {"one-shot": ONE_SHOTS[harness](rig)}
    times["first"] = when_quiet("--harness", harness, "--alias", "@bench", "--keep")
    times["live"] = when_quiet("--session", "@bench")
    assert rig.call("session.sleep", session="@bench")["session"]["asleep"]
    times["asleep"] = when_quiet("--session", "@bench")
    rig.call("session.stop", session="@bench")
    return times


def main(rounds=15):
    samples = defaultdict(list)
    for harness in ONE_SHOTS:
        with Rig(real=True) as rig:
            one_round(rig, harness)
            for _ in range(rounds):
                for name, elapsed in one_round(rig, harness).items():
                    samples[harness, name].append(elapsed)
    for state, baseline, target in (("live", "one-shot", 0.45), ("asleep", "first", 1.2)):
        print_heading(baseline)
        for harness in ONE_SHOTS:
            name = f"{harness}, run --session, {state}"
            print_ratio(name, samples[harness, state], samples[harness, baseline], target)
