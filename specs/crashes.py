"""Callers keep a daemon at work while it is killed, and then hold it to all that it told them."""

import contextlib
import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from dlgt.client.connection import connect
from dlgt.protocol.errors import DlgtError
from dlgt.store.schema import examine
from specs.daemon_invariants import settled
from tests.cli.checked_rig import assert_gone

PATIENCE_SECONDS = 60
# The last leaves a process with no marker, no session and no parent.
SCRIPTS = ["", "", "SLOW:0.05", "BASH:(env -i setsid sleep 600 </dev/null >/dev/null 2>&1 &)"]


class Caller:
    """Like a careful program, it repeats a request until it hears that it was accepted."""

    def __init__(self, rig, harness, name, seed, progress):
        self.rig, self.harness, self.progress = rig, harness, progress
        self.random = random.Random(f"{seed} {name}")
        self.request_ids = (f"{name}-{number}" for number in itertools.count())
        self.session = self.unanswered = None
        self.receipts, self.results = [], {}

    def call(self, method, params):
        with contextlib.closing(connect(self.rig.paths, spawn=False)) as connection:
            connection.socket.settimeout(PATIENCE_SECONDS)
            return connection.call(method, params)

    def compose(self):
        name = next(self.request_ids)
        params = {"request_id": name, "environment": self.rig.environment}
        params["prompt"] = f"{name} {self.random.choice(SCRIPTS)} SAY:of {name}"
        if self.session and self.random.random() < 0.9:
            return "session.send", params | {
                "session": self.session,
                "resume": True,
                "delivery": "queue",
            }
        where = {"harness": self.harness, "cwd": str(self.rig.work), "approval": "full"}
        return "session.create", params | where | {"title": name}

    def submit(self):
        self.unanswered = method, params = self.unanswered or self.compose()
        receipt = self.call(method, params)
        self.receipts.append((method, params, receipt))
        self.session, self.unanswered = receipt["session"]["id"], None
        return params["request_id"]

    def result_of(self, request_id):
        try:
            waited = self.call("session.wait", {"request_ids": [request_id]})
        except DlgtError as error:
            if error.code != "EXECUTION_FAILED":
                raise
            waited = error.context
        # A Codex thread that was killed before it was written is resumed under a new id.
        result = settled(waited["results"][0])
        shown = self.call("session.read", {"session": result.pop("session_id")})
        return result | {"alias": shown["session"]["alias"]}

    def work_until_the_daemon_dies(self):
        try:
            while True:
                request_id = self.submit()
                if self.random.random() < 0.7:  # or else the next one queues behind it
                    self.results[request_id] = self.result_of(request_id)
                self.progress.release()
        except DlgtError as error:
            if error.code != "RPC_UNAVAILABLE":
                raise
        finally:
            self.progress.release(100)  # so that a failure is reported at once

    def finish(self):
        if self.unanswered:
            self.submit()
        last = self.submit()
        self.results[last] = self.result_of(last)
        assert self.results[last]["status"] == "completed", self.results[last]

    def check_what_it_was_told(self):
        """Returns each request's result."""
        results = {}
        for method, params, receipt in self.receipts:
            replay, request_id = self.call(method, params), params["request_id"]
            assert replay.get("replayed"), request_id
            assert replay["session"] == receipt["session"]
            result = results[request_id] = self.result_of(request_id)
            assert result == self.results.get(request_id, result)
            assert result["alias"] == receipt["session"]["alias"]
            assert replay["execution_seq"] == result["execution_seq"]
            assert receipt["execution_seq"] in (None, result["execution_seq"])
        return results


def survive_kills(rig, harnesses, kills, seed, *, least_work=0):
    """One caller for each Harness named. Every fourth kill takes the reaper too."""
    chance, strays = random.Random(seed), []
    callers = [Caller(rig, name, f"{name}{n}", seed, None) for n, name in enumerate(harnesses)]
    for number in range(1, kills + 1):
        progress = threading.Semaphore(0)
        daemon = rig.daemon()
        assert_gone(strays)
        with ThreadPoolExecutor(len(callers)) as pool:
            for caller in callers:
                caller.progress = progress
            working = [pool.submit(caller.work_until_the_daemon_dies) for caller in callers]
            try:
                for _ in range(least_work + chance.choice([0, 1, 3, 8])):
                    assert progress.acquire(timeout=PATIENCE_SECONDS)
                time.sleep(chance.uniform(0, 0.1))
                strays = daemon.children(recursive=True)
            finally:
                rig.kill_daemon(reaper_too=number % 4 == 0)
        for work in working:
            work.result()
        strays += rig.processes()
        if number % 4:
            assert_gone(strays)

    rig.daemon()
    assert_gone(strays)
    results = {}
    for caller in callers:
        caller.finish()
        results |= caller.check_what_it_was_told()
    heard = Counter(prompt.split()[0] for prompt in rig.model.prompts())
    assert {name: times for name, times in heard.items() if times > 1 or name not in results} == {}
    for name, result in results.items():
        if result["status"] != "interrupted":
            assert (result["final_text"], heard[name]) == (f"of {name}", 1), result
    assert sum(row["runs"] for row in rig.call("stats.read")["stats"]) == len(results)
    rig.cli("server", "stop")
    assert rig.processes() == []
    examine(rig.paths.store)
    return Counter(result["status"] for result in results.values())
