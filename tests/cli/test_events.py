"""v1, "Lifecycle events"."""

import contextlib
import json
import signal

from specs.wire_schemas import check_event


def test_events_tell_a_sessions_life_in_order(shared):
    other, session = shared.idle(), shared.idle("RETRY:2")
    shared.ok("stop", session)
    events = shared.ok("events", session)["events"]
    assert [(e["type"], e.get("execution_seq"), e.get("attempt")) for e in events] == [
        ("session.created", None, None),
        ("session.ready", None, None),
        ("session.busy", 1, None),
        ("provider.retrying", 1, 1),
        ("provider.retrying", 1, 2),
        ("session.idle", 1, None),
        ("session.stopping", None, None),
        ("session.stopped", None, None),
    ]
    assert events[5]["result_status"] == "completed"
    assert shared.ok("events", session, "--after", str(events[5]["seq"]))["events"] == events[6:]
    everyones = shared.ok("events")["events"]
    assert [event["seq"] for event in everyones] == list(range(1, len(everyones) + 1))
    assert {event["session_id"] for event in everyones} >= {other, session}


def test_follow_replays_then_streams_one_sessions_events_until_interrupted(shared):
    other, session = shared.idle(), shared.idle()
    busy = shared.call("event.read", session=session)[2]
    with shared.start("events", session, "--follow", "--after", str(busy["seq"])) as follower:
        events = [json.loads(follower.stdout.readline())]
        shared.ask(other, "hello")
        shared.ask(session, "hello")
        events += [json.loads(follower.stdout.readline()) for _ in range(2)]
        follower.send_signal(signal.SIGINT)
        assert follower.communicate() == (b"", b"")
    assert events == shared.call("event.read", session=session, after=busy["seq"])
    for event in events:
        check_event(event)


def test_follow_exits_quietly_when_its_reader_goes_without_waiting_for_an_event(shared):
    with shared.start("events", shared.idle(), "--follow") as follower:
        assert b"session.created" in follower.stdout.readline()
        follower.stdout.close()
        assert (follower.wait(), follower.stderr.read()) == (0, b"")


def test_following_an_unknown_session_is_one_error_document(shared):
    shared.refused("NOT_FOUND", "events", "@nobody", "--follow")


def test_follow_ends_with_the_daemon_after_its_last_events(rig):
    rig.idle()
    with rig.start("events", "--follow") as follower:
        follower.stdout.readline()
        rig.ok("server", "stop")
        assert json.loads(follower.stdout.readlines()[-1])["type"] == "session.stopped"
        assert (follower.wait(), follower.stderr.read()) == (0, b"")


def test_a_follower_that_stops_reading_stalls_nothing_and_misses_nothing(rig):
    with contextlib.closing(rig.connect()) as stalled:
        stalled.call("event.subscribe", {})
        session = rig.idle("RETRY:4000")  # more than the socket's buffers hold
        assert rig.ask(session, "SAY:alive")["final_text"] == "alive"
        numbers = [json.loads(stalled.receive_line())["seq"] for _ in range(4006)]
    assert numbers == list(range(1, 4007))
