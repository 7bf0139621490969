from dlgt.protocol.limits import MAX_QUEUED
from tests.cli.checked_rig import unique


def statuses(rig, session):
    return [(turn["execution_seq"], turn["status"]) for turn in rig.ok("turns", session)["turns"]]


def test_queue_on_an_idle_session_runs_at_once(shared, harness):
    receipt = shared.send(shared.idle(harness=harness), "hello", delivery="queue")
    assert (receipt["submission"], receipt["execution_seq"]) == ("confirmed", 2)


def test_a_replayed_receipt_has_the_execution_once_it_has_started(shared):
    session, name = shared.busy(f"GATE:{(gate := unique())}"), unique()
    assert shared.send(session, name, delivery="queue", request_id=name)["execution_seq"] is None
    assert shared.show(session)["session"]["queued"] == 1
    shared.model.open_gate(gate)
    shared.call("session.wait", request_ids=[name])
    assert shared.send(session, name, delivery="queue", request_id=name)["execution_seq"] == 2
    assert shared.model.prompts().count(name) == 1


def test_cancel_spares_the_queue_unless_asked_and_nothing_vanishes(shared):
    session = shared.busy()
    for prompt in (f"{unique()} HANG", never := unique(), unique()):
        shared.send(session, prompt, delivery="queue")
    shared.ok("cancel", session)
    shared.ok("cancel", session, "--queued")
    assert statuses(shared, session) == [(seq, "canceled") for seq in (1, 2, 3, 4)]
    assert never not in shared.model.prompts()


def test_stop_ends_what_waits_as_interrupted(shared):
    shared.send(session := shared.busy(), "waits", delivery="queue")
    shared.ok("stop", session)
    assert statuses(shared, session) == [(1, "interrupted"), (2, "interrupted")]


def test_the_queue_outlasts_a_restart(shared):
    shared.send(
        session := shared.busy(), "SAY:after", delivery="queue", request_id=(name := unique())
    )
    shared.ok("restart", session)
    assert shared.ok("wait", "--request-id", name)["results"][0]["final_text"] == "after"


def test_a_full_queue_refuses_and_changes_nothing(shared):
    session = shared.busy()
    for _ in range(MAX_QUEUED):
        shared.send(session, "waits", delivery="queue")
    with shared.refusing("QUEUE_FULL"):
        shared.send(session, "one more", delivery="queue", request_id=(name := unique()))
    assert shared.show(session)["session"]["queued"] == MAX_QUEUED
    shared.refused("NOT_FOUND", "wait", "--request-id", name)


def test_a_steer_to_an_idle_session_starts_an_execution_unless_it_is_strict(shared, harness):
    session = shared.idle(harness=harness)
    with shared.refusing("NOT_FOUND"):
        shared.send(session, strict := unique(), delivery="steer", execution=1)
    receipt = shared.send(session, "loose", delivery="steer")
    assert (receipt["steered"], receipt["execution_seq"]) == (False, 2)
    assert strict not in shared.model.prompts()


def test_a_steer_to_a_blocked_session_is_refused(shared):
    with shared.refusing("SESSION_BLOCKED"):
        shared.send(shared.blocked(), "yes", delivery="steer")


def test_a_session_budget_ends_the_queue_and_refuses_more_until_it_is_raised(shared):
    session = shared.busy(f"GATE:{(gate := unique())}", budget_tokens=200)
    for prompt in ("passes it", "never runs"):
        shared.send(session, prompt, delivery="queue", request_id=f"{gate} {prompt}")
    shared.model.open_gate(gate)
    shared.refused("EXECUTION_FAILED", "wait", "--request-id", f"{gate} never runs")
    assert statuses(shared, session) == [(1, "completed"), (2, "failed"), (3, "failed")]
    with shared.refusing("BUDGET_EXCEEDED"):
        shared.send(session, "more")
    shared.ok("stop", session)
    shared.refused("BUDGET_EXCEEDED", "run", "--session", session, "--", "more")
    assert shared.ok("run", "--session", session, "--budget-tokens", "1000", "--", "more")


def test_server_stop_with_grace_lets_accepted_work_finish_and_takes_no_more(rig):
    session = rig.busy("GATE:g")
    rig.send(session, "SAY:queued", delivery="queue")
    stopper = rig.connect()
    stopper.send({"id": 1, "method": "server.stop", "params": {"grace_ms": 60_000}})
    assert rig.state(session) == "busy"
    with rig.refusing("RPC_UNAVAILABLE"):
        rig.send(session, "late", delivery="queue")
    rig.model.open_gate("g")
    stopper.receive_line()
    rig.ok("server", "stop")
    assert statuses(rig, session) == [(1, "completed"), (2, "completed")]
