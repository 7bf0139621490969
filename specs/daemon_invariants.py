"""What must be true of a real daemon after any move, given the reference model's Sessions."""

import contextlib
import itertools
import os
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

import psutil
from hypothesis.stateful import RuleBasedStateMachine, invariant

from dlgt.protocol.errors import DlgtError
from dlgt.testing.rig import Rig
from specs.reference import LIVE


def settled(result):
    """Usage is the one field of a result that may change."""
    return {name: value for name, value in result.items() if name != "usage"}


class DaemonInvariants(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.rig = Rig()
        self.everyone = []
        self.newest_event = 0
        self.meet_daemon()

    def meet_daemon(self):
        self.rig.call("stats.read")  # SQLite keeps its descriptor for the next long read
        self.descriptors = self.count_descriptors()
        self.cursors = {}  # by Session: one of this daemon's, and how many results came before it

    def count_descriptors(self):
        """On a connection that is newer than all others, so that it has seen them close."""
        with contextlib.closing(self.rig.connect()) as connection:
            pid = connection.call("server.read", {})["pid"]
            connection.call("server.read", {})
            return psutil.Process(pid).num_fds()

    @property
    def sessions(self):
        return [session for session in self.everyone if not session.is_deleted]

    def attempt(self, method, **params):
        """The reply, or the error's fields."""
        try:
            return self.rig.call(method, **params)
        except DlgtError as error:
            return error.fields()

    def cwd(self, session):
        (path := self.rig.work / session.name).mkdir(exist_ok=True)
        return str(path)

    def workers(self):
        """Each process that runs in a Session's directory, with that Session's name."""
        found = {}
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if (cwd := Path(process.cwd())).parent == self.rig.work:
                    found[process] = cwd.name
        return found

    @invariant()
    def each_session_is_in_the_state_of_the_model(self):
        listed = self.rig.call("session.list", all=True)["sessions"]
        assert [(s["id"], s["state"], "asleep" in s, s.get("queued", 0)) for s in listed] == [
            (s.id, s.state, s.asleep, len(s.queue)) for s in self.sessions
        ]

    @invariant()
    def a_prompt_is_delivered_at_most_once_and_only_if_it_ran(self):
        heard = Counter(self.rig.model.prompts())
        assert [prompt for prompt, times in heard.items() if times > 1] == []
        for session in self.everyone:
            for turn in session.turns + session.queue:
                assert heard[turn.prompt] == turn.has_run, turn

    @invariant()
    def a_prompt_gets_exactly_one_result_which_is_never_lost_or_changed(self):
        for session in self.sessions:
            stored = self.rig.call("turn.list", session=session.id, limit=1000)["turns"]
            assert [(t["execution_seq"], t["request_id"], t["prompt"]) for t in stored] == [
                (seq, turn.name, turn.prompt) for seq, turn in session.finished
            ]
            for found, (_, turn) in zip(stored, session.finished, strict=True):
                assert found["status"] == turn.status, found
                assert turn.status != "completed" or found["final_text"] == turn.answer
                turn.acknowledged = turn.acknowledged or settled(found)
                assert settled(found) == turn.acknowledged

    @invariant()
    def statistics_count_the_results_that_are_kept(self):
        kept = [(s.harness, turn.status) for s in self.sessions for _, turn in s.finished]
        rows = self.rig.call("stats.read")["stats"]
        assert {row["name"]: row["runs"] for row in rows} == Counter(name for name, _ in kept)
        assert sum(row["completed"] for row in rows) == sum(s == "completed" for _, s in kept)

    @invariant()
    def sequences_only_rise_and_events_stay(self):
        new = []
        for session in self.sessions:
            events = self.rig.call("event.read", session=session.id)
            assert events[: len(session.events)] == session.events
            assert all(a["seq"] < b["seq"] for a, b in itertools.pairwise(events))
            ended = [e["execution_seq"] for e in events if "result_status" in e]
            assert [n for n in ended if n > session.pruned] == [n for n, _ in session.finished]
            new += [event["seq"] for event in events[len(session.events) :]]
            session.events = events
        assert len(set(new)) == len(new) and all(seq > self.newest_event for seq in new)
        self.newest_event = max([self.newest_event, *new])

    @invariant()
    def a_cursor_replays_the_same(self):
        for session, (cursor, seen) in self.cursors.items():
            call = {"session": session.id, "cursor": cursor, "screen": False}
            replies = [self.rig.call("session.fetch", **call) for _ in range(2)]
            pages = [reply["sessions"][0] for reply in replies]
            first, again = ((p["events"], list(map(settled, p["results"]))) for p in pages)
            assert first == again
            owed = [(seq, turn.status) for seq, turn in session.finished if seq > seen]
            assert [(r["execution_seq"], r["status"]) for r in first[1]] == owed[:4]
            if int(replies[1]["cursor"]) > int(cursor) + 32:  # a Session keeps only 64
                self.cursors[session] = replies[1]["cursor"], seen + len(first[1])

    @invariant()
    def an_alias_has_one_owner(self):
        live = [session for session in self.sessions if session.state in LIVE]
        listed = self.rig.call("session.list")["sessions"]
        assert [(s["alias"], s["id"]) for s in listed] == [(s.alias, s.id) for s in live]
        for session in live:
            assert (
                self.rig.call("session.read", session=session.alias)["session"]["id"] == session.id
            )

    @invariant()
    def nothing_is_left_of_a_session_that_does_not_run(self):
        running = {session.name for session in self.sessions if session.has_processes}
        assert set(self.workers().values()) == running
        assert len(os.listdir(self.rig.paths.launches)) == len(running)
        assert running or self.descriptors in self.descriptor_counts()

    def descriptor_counts(self):
        """For a while, since a reaper that died is replaced after a pause."""
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            yield self.count_descriptors()

    def teardown(self):
        if isinstance(sys.exception(), Exception):  # Hypothesis hides one that does not recur
            traceback.print_exc()
        with self.rig:
            self.rig.cli("server", "stop")
            assert self.workers() == {}
            assert [path for path in self.rig.root.rglob("*") if path.is_socket()] == []
            assert os.listdir(self.rig.paths.daemons) == []
