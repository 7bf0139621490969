"""v1, "Rendered scrollback and raw logs"."""

import base64

import pytest


@pytest.fixture(scope="module")
def session(shared):
    session = shared.idle("FLOOD:250 SAY:the end", "claude")
    shared.ok("stop", session)
    return session


def test_scrollback_is_the_latest_100_rendered_lines(shared, session):
    page = shared.ok("scrollback", session)
    assert (page["session_id"], page["screen"]) == (session, {"rows": 24, "cols": 120})
    assert (len(page["lines"]), page["truncated"]) == (100, True)
    assert page["lines"][-2:] == [f"row 250 {'·-' * 30}", "the end"]


def test_before_pages_back_to_the_start_with_no_overlap(shared, session):
    whole = shared.ok("scrollback", session, "--lines", "1000")
    assert (whole["truncated"], whole["before"]) == (False, None)
    page = shared.ok("scrollback", session, "--lines", "10")
    lines = page["lines"]
    while page["before"]:
        page = shared.ok("scrollback", session, "--lines", "90", "--before", page["before"])
        lines = page["lines"] + lines
    assert lines == whole["lines"]


def test_a_before_that_scrollback_did_not_give_is_invalid(shared, session):
    shared.refused("CURSOR_INVALID", "scrollback", session, "--before", "4")


def test_logs_are_the_raw_bytes_and_with_json_their_base64(shared, session):
    raw = shared.cli("logs", session, "--raw").stdout
    assert b"\x1b[30mrow 1\x1b[m" in raw
    document = shared.ok("logs", session, "--raw", "--json")
    assert base64.b64decode(document["data_base64"]) == raw
    assert (document["byte_len"], document["has_more"]) == (len(raw), False)


def test_raw_output_comes_in_pages_over_rpc(shared, session):
    page, joined = {"next_after": 0, "has_more": True}, b""
    while page["has_more"]:
        after = page["next_after"]
        page = shared.call("transcript.read_raw", session=session, after=after, limit_bytes=7000)
        assert 0 < page["byte_len"] <= 7000
        joined += base64.b64decode(page["data_base64"])
    assert joined == shared.cli("logs", session, "--raw").stdout


def test_logs_of_an_unknown_session_are_one_error_document(shared):
    shared.refused("NOT_FOUND", "logs", "@nobody", "--raw")
