"""From a command's start to the answer in hand, beside the vendor's own one-shot command."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial

from measure import execute, print_heading, print_ratio, seconds, wait_for_quiet

from dlgt.testing.rig import Rig

ROUNDS = 15
SHOW_ROUNDS = 100
PROMPT, ANSWER = "SAY:pong", "pong"
TARGETS = {
    "claude": {"new + fetch": 2.5, "send + fetch": 0.65, "cancel": 0.4},
    "codex": {"new + fetch": 1.6, "send + fetch": 0.6, "cancel": 0.4},
}


def claude_one_shot(rig):
    started = time.perf_counter()
    said = execute(rig, "claude", "-p", PROMPT)
    elapsed = time.perf_counter() - started
    assert said.decode().strip() == ANSWER, said
    return elapsed


def codex_one_shot(rig):
    """Timed to `turn.completed`, since it lingers after that."""
    argv = ["codex", "exec", "--json", "--skip-git-repo-check", PROMPT]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    started = time.perf_counter()
    with subprocess.Popen(argv, env=rig.environment, cwd=rig.work, **pipes) as process:
        arrivals = {json.loads(line)["type"]: time.perf_counter() for line in process.stdout}
    return arrivals["turn.completed"] - started


ONE_SHOTS = {"claude": claude_one_shot, "codex": codex_one_shot}


def submit_and_fetch(rig, *command):
    receipt = json.loads(execute(rig, "dlgt", *command, "--", PROMPT))
    wait = ("--cursor", receipt["cursor"], "--until", "result", "--wait", "60s")
    fetched = json.loads(execute(rig, "dlgt", "fetch", receipt["session"]["id"], *wait))
    assert fetched["sessions"][0]["results"][-1]["final_text"] == ANSWER, fetched


def cancel(rig):
    canceled = json.loads(execute(rig, "dlgt", "cancel", "@bench"))
    assert canceled["result"]["status"] == "canceled", canceled


def one_round(rig, harness, number):
    def when_quiet(work, *arguments):
        wait_for_quiet(rig)
        return seconds(work, rig, *arguments)

    wait_for_quiet(rig)
    times = {"one-shot": ONE_SHOTS[harness](rig)}
    new = ("new", "--harness", harness, "--title", "bench", "--alias", "@bench")
    times["new + fetch"] = when_quiet(submit_and_fetch, *new, f"--request-id=new-{number}")
    send = ("send", "@bench", f"--request-id=send-{number}")
    times["send + fetch"] = when_quiet(submit_and_fetch, *send)
    rig.send("@bench", silent := f"HANG in round {number}.")
    rig.model.wait_for(silent)
    times["cancel"] = when_quiet(cancel)
    rig.call("session.stop", session="@bench")
    return times


def main():
    print_heading("one-shot")
    for harness, targets in TARGETS.items():
        samples = defaultdict(list)
        with Rig(real=True) as rig:
            one_round(rig, harness, "warm-up")
            for number in range(ROUNDS):
                for name, elapsed in one_round(rig, harness, number).items():
                    samples[name].append(elapsed)
        for name, target in targets.items():
            print_ratio(f"{harness}, {name}", samples[name], samples["one-shot"], target)

    print_heading("python -c pass")
    with Rig() as rig:
        rig.result(session := rig.new(PROMPT))
        wait_for_quiet(rig)
        timed = partial(seconds, execute, rig)
        pairs = [
            (timed("dlgt", "show", session), timed(sys.executable, "-c", "pass"))
            for _ in range(SHOW_ROUNDS)
        ]
    print_ratio("show", *zip(*pairs, strict=True), 2.5)
