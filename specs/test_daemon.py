"""A real daemon, with the stand-ins, does as the reference model does under any moves and faults.

Each prompt is held at a gate until a move opens it, so the same moves always give the same states.
"""

import contextlib
import itertools
import json
import socket

import psutil
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from specs.daemon_invariants import DaemonInvariants
from specs.reference import AT_WORK, ENDED, LIVE, Request, Session, Turn
from specs.soak import SOAK
from tests.cli.checked_rig import assert_gone

PATIENCE_MS = 15_000
MAX_LIVE = 3
SCRIPTS = {
    "answers": "",
    "repeats": "TWICE",
    "reorders": "NOTEXT",  # the end of the turn comes before its text
    "fails": "FAIL:500",
    "crashes": "CRASH",
    "asks": "BASH:true",
}
REFUSALS = {"busy": "SESSION_BUSY", "blocked": "SESSION_BLOCKED"}

fates = st.sampled_from(list(SCRIPTS))
harnesses = st.sampled_from(["codex", "claude"])
aliases = st.sampled_from(["@a", "@b", "@c", "@d"])


def move(*states, when=lambda machine, session: True, **strategies):
    """A rule about one Session that is in any of those states."""

    def those(machine):
        return [s for s in machine.sessions if s.state in states and when(machine, s)]

    session = st.runner().flatmap(lambda machine: st.sampled_from(those(machine)))
    return lambda method: precondition(those)(rule(session=session, **strategies)(method))


class DaemonMachine(DaemonInvariants):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.numbers = itertools.count(1)
        self.has_first_reaper = True

    def turn(self, fate, script=None):
        name = f"turn-{next(self.numbers)}"
        script = f"GATE:{name} {SCRIPTS[fate]}" if script is None else script
        return Turn(name, f"{name}. {script} SAY:of {name}", fate, f"of {name}")

    def live(self):
        return [session for session in self.sessions if session.state in LIVE]

    def has_room(self):
        return len(self.live()) < MAX_LIVE

    def is_taken(self, alias):
        return any(session.alias == alias for session in self.live())

    def params(self, session, turn, **more):
        return {"session": session.id, "prompt": turn.prompt, "request_id": turn.name, **more}

    def request(self, method, params, session, turn, *, may_be_replay=False):
        receipt = self.rig.call(method, **params)
        assert may_be_replay or "replayed" not in receipt
        self.requests.append(Request(method, params, session, turn, receipt))
        return receipt

    def submit(self, session, turn, **more):
        seen = len(session.turns) - bool(session.active)
        receipt = self.request("session.send", self.params(session, turn, **more), session, turn)
        self.cursors[session] = receipt["cursor"], seen
        return receipt

    def wait_until_running(self, session):
        if session.active:
            self.rig.model.wait_for(session.active.prompt, PATIENCE_MS / 1000)
            self.rig.wait_for_event(session.id, "session.busy", len(session.turns))

    def outcome(self, turn):
        return self.attempt("session.wait", request_ids=[turn.name], timeout_ms=PATIENCE_MS)

    def wait_for_results(self, session):
        for _, turn in session.finished:
            if not turn.acknowledged:
                assert self.outcome(turn)["results"][0]["status"] == turn.status
        self.wait_until_running(session)

    def send_and_vanish(self, params):
        with contextlib.closing(self.rig.connect()) as connection:
            connection.send({"id": 1, "method": "session.send", "params": params})

    # Commands.

    @initialize(harness=harnesses, fate=fates)
    def begin(self, harness, fate):
        self.new(harness, "@a", fate)

    @precondition(has_room)
    @rule(harness=harnesses, alias=aliases, fate=fates, method=st.sampled_from(["create", "run"]))
    def new(self, harness, alias, fate, method="create"):
        turn = self.turn(fate)
        session = Session(f"{harness}-{next(self.numbers)}", harness, alias)
        params = {"harness": harness, "title": session.name, "alias": alias, "approval": "manual"}
        params |= {"cwd": self.cwd(session), "environment": self.rig.environment}
        params |= {"prompt": turn.prompt, "request_id": turn.name}
        params |= {"detach": True, "keep": True} if method == "run" else {}
        if self.is_taken(alias):
            assert self.attempt(f"session.{method}", **params).get("code") == "ALIAS_IN_USE"
            return
        receipt = self.request(f"session.{method}", params, session, turn)
        session.id, self.cursors[session] = receipt["session"]["id"], (receipt["cursor"], 0)
        self.everyone.append(session)
        session.accept(turn)
        self.wait_until_running(session)

    @move(*LIVE, *ENDED, fate=fates)
    def send(self, session, fate):
        turn = self.turn(fate)
        if session.state != "idle":
            refused = self.attempt("session.send", **self.params(session, turn))
            assert refused.get("code") == REFUSALS.get(session.state, "SESSION_NOT_RUNNING")
            return
        assert self.submit(session, turn)["execution_seq"] == len(session.turns) + 1
        session.accept(turn)
        self.wait_until_running(session)

    @move(*ENDED, when=lambda machine, _: machine.has_room(), fate=fates)
    def resume(self, session, fate):
        turn = self.turn(fate)
        receipt = self.submit(session, turn, resume=True, environment=self.rig.environment)
        assert receipt["execution_seq"] == len(session.turns) + 1
        assert receipt["session"]["cwd"] == self.cwd(session)
        assert (receipt["session"]["alias"] != session.alias) == self.is_taken(session.alias)
        session.alias = receipt["session"]["alias"]
        session.accept(turn)
        self.wait_until_running(session)

    @move(*LIVE, fate=fates)
    def queue(self, session, fate):
        receipt = self.submit(session, turn := self.turn(fate), delivery="queue")
        assert receipt["execution_seq"] == (None if session.active else len(session.turns) + 1)
        session.accept(turn)
        self.wait_until_running(session)

    @move(*AT_WORK, when=lambda _, session: session.active.fate == "answers")
    def steer(self, session):
        steer = self.turn("answers", script="")
        params = self.params(session, steer, delivery="steer")
        stale = self.attempt("session.send", **params, execution=len(session.turns) + 1)
        assert stale.get("code") == "NOT_FOUND"
        receipt = self.request("session.send", params, session, session.active)
        assert (receipt["steered"], receipt["execution_seq"]) == (True, len(session.turns))
        session.active.answer = steer.answer

    @move(*AT_WORK, fate=fates)
    def replace(self, session, fate):
        self.submit(session, turn := self.turn(fate), delivery="replace")
        session.accept(turn, first=True)
        session.cancel(queued=False)
        self.wait_for_results(session)

    @move(*LIVE)
    def note(self, session):
        params = self.params(session, self.turn("answers", script=""), delivery="note")
        assert self.request("session.send", params, session, None)["execution_seq"] is None

    @move(*LIVE, queued=st.booleans())
    def cancel(self, session, queued):
        reply = self.rig.call("session.cancel", session=session.id, queued=queued)
        assert reply["canceled"] == bool(session.active)
        if session.active:
            assert reply["result"]["execution_seq"] == len(session.turns)
            session.cancel(queued=queued)
            self.wait_for_results(session)

    @move(*LIVE, *ENDED)
    def wait(self, session):
        reply = self.attempt("session.wait", sessions=[session.id], timeout_ms=0)
        if session.active:
            expected = {"busy": "WAIT_TIMEOUT", "blocked": "SESSION_BLOCKED"}[session.state]
            assert (reply["code"], reply["pending"]) == (expected, [session.id])
        elif session.finished:
            seq, turn = session.finished[-1]
            assert reply["results"][0]["execution_seq"] == seq
            assert ("code" in reply) == (turn.status != "completed")
        else:
            assert reply["code"] == ("NOT_FOUND" if session.turns else "NO_RESULT")

    @move(*AT_WORK, when=lambda _, session: session.finished)
    def wait_for_any(self, session):
        names = [session.active.name, session.finished[-1][1].name]
        reply = self.attempt("session.wait", request_ids=names, any=True, timeout_ms=PATIENCE_MS)
        assert [*reply["pending"], *(result["request_id"] for result in reply["results"])] == names

    @move("idle", *ENDED, when=lambda _, session: session.finished)
    def follow(self, session):
        seq, turn = session.finished[-1]
        with contextlib.closing(self.rig.connect()) as connection:
            connection.call("session.follow", {"session": session.id})
            items = [json.loads(connection.receive_line())]
            while items[-1]["type"] != "result":
                items.append(json.loads(connection.receive_line()))
        assert [i["text"] for i in items if i["type"] == "prompt"] == [turn.prompt] * turn.has_run
        assert items[-1]["result"]["status"] == turn.status
        assert {item["execution_seq"] for item in items} == {seq}

    @move("idle", fate=fates)
    def attach(self, session, fate):
        with contextlib.closing(self.rig.connect()) as connection:
            connection.call("session.attach", {"session": session.id})
            refused = self.attempt("session.send", **self.params(session, self.turn(fate)))
            assert refused.get("code") == "SESSION_ATTACHED"
            connection.socket.shutdown(socket.SHUT_WR)
            while connection.socket.recv(65536):
                pass
        self.send(session, fate)

    @move("blocked", decision=st.sampled_from(["allow", "deny"]))
    def answer(self, session, decision):
        (pending,) = self.rig.call("approval.list", session=session.id)["approvals"]
        params = {"session": session.id, "request": pending["request"], "decision": decision}
        self.rig.call("approval.answer", **params)
        session.conclude("completed")
        self.wait_for_results(session)
        assert self.attempt("approval.answer", **params).get("code") == "NOT_FOUND"

    @move(*LIVE)
    def sleep(self, session):
        assert self.attempt("session.sleep", session=session.id).get("code") == REFUSALS.get(
            session.state
        )
        session.asleep = session.state == "idle"

    @move("idle", *ENDED, when=lambda m, s: m.has_room() and s.harness == "codex")
    def fork(self, session):
        name = f"fork-{next(self.numbers)}"
        copy = Session(name, session.harness, f"@{name}")
        params = {"session": session.id, "request_id": name, "alias": copy.alias}
        params |= {"cwd": self.cwd(copy), "environment": self.rig.environment}
        copy.id = self.request("session.fork", params, copy, None)["session"]["id"]
        self.everyone.append(copy)

    @move(*LIVE, *ENDED, when=lambda machine, s: s.state in LIVE or machine.has_room())
    def restart(self, session):
        params = {"session": session.id, "environment": self.rig.environment}
        refusal = self.attempt("session.restart", **params).get("code")
        is_taken = session.state in ENDED and self.is_taken(session.alias)
        assert refusal == ("ALIAS_IN_USE" if is_taken else None)
        if not is_taken:
            session.restart()
            self.wait_for_results(session)

    @move(*LIVE, force=st.booleans())
    def stop(self, session, force):
        assert self.rig.call("session.stop", session=session.id, force=force)["stopping"]
        session.end("stopped")

    @move(*LIVE, *ENDED)
    def remove(self, session):
        refusal = self.attempt("session.remove", session=session.id).get("code")
        assert refusal == ("SESSION_UNAVAILABLE" if session.state in LIVE else None)
        if not refusal:
            session.is_deleted = True
            self.cursors.pop(session, None)
            assert self.attempt("session.read", session=session.id).get("code") == "NOT_FOUND"

    @move(*ENDED, keep=st.integers(0, 2))
    def prune(self, session, keep):
        self.rig.call("session.prune", session=session.id, keep_turns=keep)
        session.pruned = max(session.pruned, len(session.turns) - keep)
        session.events = self.rig.call("event.read", session=session.id)
        self.cursors.pop(session, None)

    # Clients.

    @precondition(lambda self: self.requests)
    @rule(back=st.integers(0, 7))
    def retry(self, back):
        request = self.requests[-1 - back % len(self.requests)]
        session, turn = request.session, request.turn
        reply = self.attempt(request.method, **request.params)
        if session.is_deleted or turn in session.turns[: session.pruned]:
            assert reply.get("code") == "NOT_FOUND"
            return
        assert reply.get("replayed") and reply["session"] == request.receipt["session"], reply
        if turn:
            seq = session.turns.index(turn) + 1 if turn in session.turns else None
            assert reply["execution_seq"] == seq
            self.rig.call("session.fetch", session=session.id, cursor=reply["cursor"])

    @move("idle", fate=fates)
    def a_sender_vanishes_and_retries(self, session, fate):
        self.send_and_vanish(params := self.params(session, turn := self.turn(fate)))
        self.request("session.send", params, session, turn, may_be_replay=True)
        session.accept(turn)
        self.wait_until_running(session)

    @move(*AT_WORK)
    def a_waiter_vanishes(self, session):
        with contextlib.closing(self.rig.connect()) as connection:
            connection.call("session.follow", {"session": session.id})
        with contextlib.closing(self.rig.connect()) as connection:
            connection.send(
                {"id": 1, "method": "session.wait", "params": {"sessions": [session.id]}}
            )

    # Providers.

    @move("busy")
    def the_model_replies(self, session):
        turn = session.active
        self.rig.model.open_gate(turn.name)
        if turn.fate == "asks":
            assert self.outcome(turn)["code"] == "SESSION_BLOCKED"
            session.state = "blocked"
        elif turn.fate == "crashes":
            session.end("failed")
        else:
            session.conclude("failed" if turn.fate == "fails" else "completed")
        self.wait_for_results(session)

    @move("busy")
    def the_model_replies_to_the_whole_queue(self, session):
        while session.state == "busy":
            self.the_model_replies(session)

    @move("idle")
    def the_confirmation_is_late(self, session):
        turn = self.turn("answers")
        turn.prompt = turn.prompt.replace("GATE:", f"LATE:late-{turn.name} GATE:")
        self.send_and_vanish(params := self.params(session, turn))
        self.rig.wait_for_event(session.id, "session.busy", len(session.turns) + 1)
        receipt = self.request("session.send", params, session, turn, may_be_replay=True)
        assert (receipt["submission"], receipt["replayed"]) == ("pending", True)
        self.rig.model.open_gate(f"late-{turn.name}")
        session.accept(turn)
        self.wait_until_running(session)

    @move("idle", when=lambda _, session: session.harness == "claude")
    def the_hooks_are_missing(self, session):
        self.submit(session, turn := self.turn("fails", script="UNHEARD"))
        session.accept(turn)
        session.conclude("failed")
        self.wait_for_results(session)

    # Deaths.

    @move(*LIVE, when=lambda _, session: session.has_processes)
    def the_harness_dies(self, session):
        for process, name in self.workers().items():
            with contextlib.suppress(psutil.Error):
                if name == session.name and "-IS" not in process.cmdline():  # not a keeper
                    process.kill()
        self.rig.wait_for_event(session.id, "session.failed", after=session.events[-1]["seq"])
        session.end("failed")
        self.wait_for_results(session)

    @precondition(lambda self: self.has_first_reaper)
    @rule()
    def the_reaper_dies(self):
        (reaper := self.rig.reaper()).kill()
        assert_gone([reaper])
        self.has_first_reaper = False

    @precondition(live)
    @rule(how=st.sampled_from(["killed", "killed with its reaper", "stopped"]))
    def the_daemon_ends(self, how):
        workers, cursors = self.workers(), self.cursors
        if how == "stopped":
            self.rig.cli("server", "stop")
        else:
            self.rig.kill_daemon(reaper_too=self.has_first_reaper and how != "killed")
        if self.has_first_reaper and how != "killed with its reaper":
            assert_gone(workers)
        self.meet_daemon()
        self.has_first_reaper = True
        for session in self.live():
            session.end("stopped")
        for session, (cursor, _) in cursors.items():
            self.rig.call("session.fetch", session=session.id)  # a position of the new daemon's
            stale = self.attempt("session.fetch", session=session.id, cursor=cursor)
            assert stale.get("code") == "CURSOR_EXPIRED"


TestDaemon = pytest.mark.timeout(0 if SOAK else 300)(DaemonMachine.TestCase)
TestDaemon.settings = settings(
    max_examples=max(round(150 * SOAK), 1) if SOAK else 6,
    stateful_step_count=60 if SOAK else 30,
    derandomize=not SOAK,
    # Shrinking starts hundreds of daemons.
    phases=[Phase.generate],
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

TOUR = [
    *("steer", "note", "queue asks", "queue repeats", "the_model_replies_to_the_whole_queue"),
    *(
        "wait_for_any",
        "wait",
        "send answers",
        "answer allow",
        "a_waiter_vanishes",
        "replace reorders",
        "retry 1",
    ),
    *("the_model_replies", "follow", "sleep", "attach answers", "the_model_replies", "sleep"),
    *("the_confirmation_is_late", "queue fails", "cancel queued"),
    *("the_hooks_are_missing", "a_sender_vanishes_and_retries answers", "queue crashes"),
    *("restart", "the_model_replies", "resume answers", "queue answers", "the_daemon_ends killed"),
    *("retry 0", "retry 1", "restart", "the_reaper_dies", "the_harness_dies", "prune 0", "fork"),
    *("retry 1", "resume fails", "stop force", "remove", "retry 0"),
]


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_a_tour_of_every_move(harness):
    """A few random examples leave some moves out."""
    machine = DaemonMachine()
    rules = {rule.function.__name__: rule for rule in machine.rules}
    assert {"new", *(stop.split()[0] for stop in TOUR)} == set(rules)
    try:
        machine.new(harness, "@a", "answers")
        machine.new(harness, "@a", "answers")
        (session,) = machine.sessions
        for name, *words in map(str.split, TOUR):
            if name != {"claude": "fork", "codex": "the_hooks_are_missing"}[harness]:
                print(name, *words)
                arguments = [session] if "session" in rules[name].arguments else []
                arguments += [
                    int(w) if w.isdigit() else w in ("queued", "force") or w for w in words
                ]
                getattr(machine, name)(*arguments)
                for invariant in machine.invariants:
                    invariant.function(machine)
    finally:
        machine.teardown()
