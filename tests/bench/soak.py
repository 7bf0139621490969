"""Executions with cancels, restarts, sleeps and kills, 50 to a Session. SIZE is how many."""

import contextlib
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from measure import cpu_seconds, print_figure, print_figure_heading, wait_for_quiet

from dlgt.protocol.errors import DlgtError
from dlgt.testing.rig import Rig

TURNS, CANCELS, AT_ONCE = 50, 2, 8
# The cheapest Harness with a process of its own does most of the work.
PLAIN = {"harness": "plain"}
PLAIN["harness_config"] = {"command": [sys.executable, "-m", "dlgt.testing.standins.acp"]}
OTHERS = [{"harness": "claude"}, {"harness": "codex"}]
OTHERS += [{"harness": "api", "model": "anthropic/scripted"}]
ROTA = OTHERS + [PLAIN] * 37
UPSETS = ("restart", "sleep", "kill")


class Life:
    """One Session, from its launch to its stop. It notes what each execution must end as."""

    def __init__(self, rig, connection, number):
        self.rig, self.connection, self.number = rig, connection, number
        self.session, self.expected = None, []

    def call(self, method, **params):
        return self.connection.call(method, {"session": self.session, **params})

    def submit(self, method, prompt, status, text="", **params):
        request_id = f"{self.number}-{len(self.expected)}"
        self.expected.append((request_id, prompt, status, text))
        return self.call(method, prompt=prompt, request_id=request_id, **params)

    def answer(self, **params):
        text = f"answer {len(self.expected)} of Session {self.number}"
        ran = self.submit("session.run", f"SAY:{text}", "completed", text, **params)
        assert ran["result"]["final_text"] == text, ran
        self.session = ran["session"]["id"]

    def cancel(self):
        self.submit("session.send", "HANG", "canceled")
        self.call("session.cancel")

    def restart(self):
        self.submit("session.send", "HANG", "interrupted")
        self.call("session.restart", environment=self.rig.environment)

    def sleep(self):
        assert self.call("session.sleep")["session"]["asleep"]
        self.answer()

    def kill(self):
        with contextlib.suppress(DlgtError):
            self.submit("session.run", "BASH:kill -KILL $PPID", "failed")
        self.answer(keep=True, environment=self.rig.environment)

    def live(self):
        chance, launch = random.Random(self.number), ROTA[self.number % len(ROTA)]
        upset = UPSETS[self.number % len(UPSETS)]
        if (launch["harness"], upset) == ("api", "kill"):  # its process is every api Session's
            upset = "restart"
        place = {"cwd": str(self.rig.work), "environment": self.rig.environment}
        self.answer(keep=True, approval="full", **place, **launch)
        steps = [upset, *["cancel"] * CANCELS]
        steps += ["answer"] * (TURNS - 1 - len(steps) - (upset == "kill"))
        for step in chance.sample(steps, len(steps)):
            getattr(self, step)()
        self.call("session.stop")
        return self


def live(rig, numbers):
    def one(number):
        with contextlib.closing(rig.connect()) as connection:
            return Life(rig, connection, number).live()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        lives = list(pool.map(one, numbers))
    rig.model.requests.clear()
    wait_for_quiet(rig)
    return lives


def discrepancies(rig, life):
    """Executions that the store lacks, has twice, or has with another ending."""
    turns = rig.call("turn.list", session=life.session, limit=2 * TURNS)["turns"]
    stored = Counter(
        (t["request_id"], t["prompt"], t["status"], t["final_text"] * (t["status"] == "completed"))
        for t in turns
    )
    expected = Counter(life.expected)
    if wrong := [*(expected - stored), *(stored - expected)]:
        print(life.session, wrong)
    return len(wrong)


def main(executions=100_000):
    def holdings():
        """Descriptors are counted with one client connected, and no other on its way out."""
        with contextlib.closing(rig.connect()) as connection:
            connection.call("server.read", {})
            return daemon.num_fds(), len(rig.processes())

    tenth, lives, memory = max(executions // TURNS // 10, 1), [], []
    with Rig() as rig:
        daemon = rig.daemon()
        lives += live(rig, range(-len(ROTA), -len(ROTA) + len(OTHERS) + 1))  # starts what is shared
        before, started = holdings(), time.monotonic()
        print(f"{'executions':>12}{'a second':>10}{'daemon ms':>11}{'RSS MiB':>9}")
        for part in range(10):
            began, used = time.monotonic(), cpu_seconds(daemon)
            lives += (done := live(rig, range(part * tenth, (part + 1) * tenth)))
            count = sum(len(life.expected) for life in done)
            rate, cost = count / (time.monotonic() - began), (cpu_seconds(daemon) - used) / count
            memory.append(daemon.memory_info().rss / 2**20)
            figures = f"{rate:10.0f}{cost * 1000:11.2f}{memory[-1]:9.1f}"
            print(f"{(part + 1) * count:12,}{figures}", flush=True)
        after, minutes = holdings(), (time.monotonic() - started) / 60
        daemon.kill()  # what was acknowledged must be on disk
        daemon.wait()
        lost = sum(discrepancies(rig, life) for life in lives)
    print_figure_heading()
    print_figure(f"minutes for {10 * tenth:,} Sessions", minutes)
    print_figure("executions lost, doubled or changed", lost, 0)
    growth = max(memory) / memory[0] - 1
    print_figure("growth of memory after the first tenth, %", growth * 100, 10)
    for name, was, now in zip(("descriptors", "processes"), before, after, strict=True):
        print_figure(f"{name} more than the {was} at first", now - was, 0)
