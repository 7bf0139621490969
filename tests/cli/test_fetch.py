"""v1, "fetch": reasons, bounds, cursors and gaps. `specs/` has paging for any output."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import dlgt
from dlgt.client.connection import result_of
from tests.cli.checked_rig import argv_of, new_command, unique


def pages(rig, *arguments, cursor):
    while True:
        yield (outcome := rig.cli("fetch", *arguments, "--cursor", cursor))
        if not outcome["has_more"]:
            return
        assert outcome["reason"] == "page_full"
        cursor = outcome["cursor"]


def row_numbers(rows):
    return [int(row.split()[1]) for row in rows if row.startswith("row ")]


@pytest.fixture(scope="module")
def flooded(shared):
    """Two executions; position 1 is before 700 rows."""
    session = shared.idle("FLOOD:700 SAY:first", "claude")
    shared.ask(session, "SAY:second")
    return session


def test_without_a_cursor_it_is_a_bounded_baseline(shared, flooded):
    page = shared.ok("fetch", flooded)
    (bucket,) = page["sessions"]
    assert (page["reason"], page["has_more"], page["gaps"]) == ("snapshot", False, [])
    assert (page["schema_version"], page["runtime"]["version"]) == (1, dlgt.__version__)
    assert [result["final_text"] for result in bucket["results"]] == ["second"]
    assert len(bucket["screen"]["stable"]) == 128
    assert "second" in bucket["screen"]["live"]
    numbers = row_numbers(bucket["screen"]["stable"] + bucket["screen"]["live"])
    assert numbers == list(range(numbers[0], 701))


@pytest.mark.parametrize(
    ("option", "rows"), [("--screen", 128), ("--screen=512", 512), ("--screen=0", 0)]
)
def test_screen_sets_the_stable_rows_of_a_page(shared, flooded, option, rows):
    page = shared.ok("fetch", flooded, option, "--cursor", "1", "--max-bytes", "262144")
    assert len(page["sessions"][0]["screen"]["stable"]) == rows


def test_no_screen_leaves_it_out(shared, flooded):
    page = shared.ok("fetch", flooded, "--no-screen", "--cursor", "1")
    assert "screen" not in page["sessions"][0]
    assert (page["reason"], page["has_more"]) == ("change", False)


def test_the_default_bound_is_32_kib(shared, flooded):
    outcome = shared.cli("fetch", flooded, "--screen=512", "--cursor", "1")
    assert 32000 < len(outcome.stdout) <= 32768


def test_live_rows_are_cropped_to_the_last_40(shared):
    session = shared.idle("LINES:55", "claude", rows=60)
    screen = shared.ok("fetch", session)["sessions"][0]["screen"]
    assert (len(screen["live"]), screen["live"][-1], screen["live_truncated"]) == (
        40,
        "line 55",
        True,
    )


def test_a_poll_that_expires_succeeds_and_keeps_its_position(shared, flooded):
    cursor = shared.ok("fetch", flooded)["cursor"]
    for wait in ([], ["--wait", "50ms"]):
        page = shared.ok("fetch", flooded, "--cursor", f"00{cursor}", *wait)
        (bucket,) = page["sessions"]
        assert (page["reason"], page["cursor"]) == ("timeout", cursor)
        assert bucket["events"] == bucket["results"] == bucket["screen"]["stable"] == []


def test_a_wait_ends_on_a_change(shared):
    session = shared.idle()
    cursor = shared.ok("fetch", session)["cursor"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(shared.ok, "fetch", session, "--cursor", cursor, "--wait", "1m")
        shared.send(session, "HANG")
    page = waiting.result()
    assert (page["reason"], page["sessions"][0]["events"][0]["type"]) == ("change", "session.busy")


def test_a_repaint_alone_does_not_end_a_wait_but_is_shown_at_its_end(shared):
    session = shared.busy("HANG", "claude")
    cursor = shared.ok("fetch", session)["cursor"]
    (process,) = [p for p in shared.processes() if f"--session-id={session[7:]}" in argv_of(p)]
    with contextlib.closing(shared.connect()) as connection:
        params = {"session": session, "cursor": cursor, "wait_ms": 1000}
        connection.send({"id": 1, "method": "session.fetch", "params": params})
        with open(process.terminal(), "w") as terminal:
            terminal.write("spinner")
        page = result_of(json.loads(connection.receive_line()))
    assert (page["reason"], page["cursor"]) == ("timeout", cursor)
    assert "spinner" in shared.ok("fetch", session)["sessions"][0]["screen"]["live"]


def test_until_result_waits_past_other_news_and_returns_at_the_deadline(shared):
    session = shared.busy(f"RETRY:2 GATE:{(gate := unique())}")
    command = ["fetch", session, "--cursor", "1", "--until", "result", "--wait"]
    assert shared.ok(*command, "50ms")["sessions"][0]["results"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(shared.ok, *command, "1m")
        shared.model.open_gate(gate)
    assert waiting.result()["reason"] == "result"
    assert waiting.result()["sessions"][0]["session"]["state"] == "idle"


def test_until_result_binds_to_the_latest_execution_and_a_failure_is_exit_0(shared):
    page = shared.ok("fetch", shared.idle("FAIL:500"), "--until", "result", "--wait", "1h")
    assert (page["reason"], page["sessions"][0]["results"][0]["status"]) == ("result", "failed")


def test_replaying_a_cursor_gives_the_same_data_and_consumes_nothing(shared, flooded):
    first, second = (shared.ok("fetch", flooded, "--cursor", "1")["sessions"][0] for _ in range(2))
    for bucket in (first, second):
        for result in bucket["results"]:
            del result["usage"]  # the one field that may come late
    assert first == second
    assert [result["final_text"] for result in first["results"]] == ["first", "second"]


def test_a_page_has_at_most_4_results_and_64_events(shared):
    session = shared.idle("RETRY:70")
    for _ in range(4):
        shared.ask(session, "hello")
    buckets = [page["sessions"][0] for page in pages(shared, session, "--no-screen", cursor="1")]
    assert [(len(b["results"]), len(b["events"])) for b in buckets] == [(4, 64), (1, 16)]


def test_the_call_after_has_more_returns_at_once_even_until_a_result(shared):
    session = shared.busy("FLOOD:200 HANG", "claude")
    options = ["--until", "result", "--wait", "1h"]
    *_, last = pages(shared, session, *options, cursor="1")
    assert last["sessions"][0]["session"]["state"] == "busy"


def test_max_bytes_bounds_the_whole_line_and_a_long_text_comes_in_pieces(shared):
    text = "é語😀" * 400
    session, joined = shared.idle(f"SAY:{text}"), b""
    for page in pages(shared, session, "--no-screen", "--max-bytes", "1500", cursor="1"):
        assert len(page.stdout) <= 1500
        for result in page["sessions"][0]["results"]:
            assert result["final_text_offset"] == len(joined)
            joined += result["final_text"].encode()
            assert result["final_text_complete"] == (joined == text.encode())
    assert joined == text.encode()


def test_a_squeezed_page_keeps_results_and_events_and_drops_the_screen(shared, flooded):
    page = shared.ok("fetch", flooded, "--cursor", "1", "--max-bytes", "2100")
    (bucket,) = page["sessions"]
    assert (len(bucket["results"]), len(bucket["events"]), page["reason"]) == (2, 4, "page_full")
    assert len(bucket["screen"]["stable"]) < 10


def test_a_row_wider_than_the_budget_comes_in_fragments(shared):
    row = "語" * 450
    session = shared.idle(f"BASH:echo; echo x; echo {row}; seq 30", "claude", cols=1000)
    rows, pieces = [], ""
    for page in pages(shared, session, "--max-bytes", "1300", cursor="1"):
        screen = page["sessions"][0]["screen"]
        if before := screen.get("fragment_before"):
            pieces += before["text"]
            if before["complete"]:
                rows, pieces = [*rows, pieces], ""
        assert row not in screen["stable"]
        rows += screen["stable"]
        pieces += screen.get("fragment_after", {}).get("text", "")
    assert rows[rows.index("Tool said: x") + 1] == row


def test_a_budget_too_small_is_refused_with_one_that_works(shared, flooded):
    command = ["fetch", flooded, "--cursor", "1", "--max-bytes"]
    error = shared.refused("INVALID_ARGUMENT", *command, "100")
    assert str(error["max_bytes"]) in error["message"]
    assert error["max_bytes"] < 1500
    assert shared.ok(*command, str(error["max_bytes"]))["sessions"][0]["results"]


def test_positions_count_up_within_each_scope(shared):
    receipt = shared.ok(*new_command())
    shared.result(session := receipt["session"]["id"])
    assert receipt["cursor"] == "1"
    position = int(shared.ok("fetch", session)["cursor"])
    shared.ok("fetch", "--all")
    assert shared.send(session, "hello")["cursor"] == str(position + 1)


@pytest.mark.parametrize("cursor", ["", "abc", "-1", "1.0", "1e3", " 1", "١", 1.5, True, [1], -1])
def test_a_cursor_that_is_not_a_number_is_invalid(shared, flooded, cursor):
    with shared.refusing("CURSOR_INVALID"):
        shared.call("session.fetch", session=flooded, cursor=cursor)


def test_both_cursor_errors_exit_1(shared, flooded):
    shared.refused("CURSOR_INVALID", "fetch", flooded, "--cursor", "soon")
    for never_minted in ("0", "999", "9" * 5000):
        shared.refused("CURSOR_EXPIRED", "fetch", flooded, "--cursor", never_minted)


def test_a_session_keeps_its_64_newest_positions(shared):
    session = shared.idle()
    newest = max(int(shared.call("session.fetch", session=session)["cursor"]) for _ in range(65))
    assert shared.call("session.fetch", session=session, cursor=newest - 63)["reason"] == "timeout"
    with shared.refusing("CURSOR_EXPIRED"):
        shared.call("session.fetch", session=session, cursor=newest - 64)


def test_a_cursor_before_evicted_rows_gives_a_gap_a_baseline_and_a_fresh_cursor(shared):
    session = shared.idle("FLOOD:10100 SAY:done", "claude")
    page = shared.ok("fetch", session, "--cursor", "1")
    (bucket,) = page["sessions"]
    assert (page["reason"], page["gaps"]) == ("gap", [])
    assert bucket["gaps"] == [{"component": "screen", "reason": "retention_overrun"}]
    assert (len(bucket["screen"]["stable"]), bucket["results"][0]["final_text"]) == (128, "done")
    assert shared.ok("fetch", session, "--cursor", page["cursor"])["reason"] == "timeout"
    oldest = shared.ok("scrollback", session, "--lines", "99999")
    assert (len(oldest["lines"]), oldest["truncated"]) == (10_000, True)


def test_all_lists_every_session_and_then_only_those_that_change(rig):
    quiet, active = rig.idle("SAY:one"), rig.idle("SAY:two")
    page = rig.ok("fetch", "--all")
    assert (page["reason"], page["cursor"]) == ("snapshot", "1")
    assert [(b["session"]["id"], b["results"][0]["final_text"]) for b in page["sessions"]] == [
        (quiet, "one"),
        (active, "two"),
    ]
    assert rig.ok("fetch", "--all", "--cursor", "1")["sessions"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(rig.ok, "fetch", "--all", "--cursor", "1", "--wait", "1m")
        rig.send(active, "HANG")
    (bucket,) = waiting.result()["sessions"]
    assert (waiting.result()["reason"], bucket["session"]["id"]) == ("change", active)
    assert "screen" not in bucket


@pytest.mark.parametrize("option", ["--screen", "--screen=0", "--until=result"])
def test_all_refuses_a_screen_and_until_result(shared, option):
    assert "one Session" in shared.refused("INVALID_ARGUMENT", "fetch", "--all", option)["message"]
