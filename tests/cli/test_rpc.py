"""`rpc --stdio`, and the same lines straight on the socket."""

import contextlib
import json
import os
import socket

import pytest

from specs.wire_schemas import check_error, check_reply
from tests.cli.checked_rig import unique

LIST = b'{"id":"next","method":"session.list"}\n'


def line(method, call_id=1, **params):
    return json.dumps({"id": call_id, "method": method, "params": params}).encode() + b"\n"


def through_stdio(rig, data):
    outcome = rig.cli("rpc", "--stdio", stdin=data)
    assert (outcome.status, outcome.stderr) == (0, b"")
    return [json.loads(reply) for reply in outcome.stdout.splitlines()]


def through_socket(rig, data):
    with contextlib.closing(rig.connect()) as connection:
        connection.socket.sendall(data)
        connection.socket.shutdown(socket.SHUT_WR)
        with open(connection.socket.fileno(), "rb", closefd=False) as replies:
            return [json.loads(reply) for reply in replies]


@pytest.fixture(params=[through_stdio, through_socket])
def exchange(request, shared):
    return lambda data: request.param(shared, data)


def test_a_launch_gets_the_proxys_environment_and_directory(shared):
    create = {"title": "t", "alias": "@rpc", "harness": "codex", "request_id": unique()}
    created, fetched = through_stdio(
        shared,
        line("session.create", "a", prompt="BASH:pwd", **create)
        + line("session.fetch", "b", session="@rpc", cursor=1, until="result", wait_ms=60_000),
    )
    assert (created.keys(), created["id"], fetched["id"]) == ({"id", "result"}, "a", "b")
    check_reply("session.create", created["result"])
    (result,) = fetched["result"]["sessions"][0]["results"]
    assert result["final_text"] == f"Tool said: {shared.work}"


def test_calls_are_answered_in_order_and_blank_lines_are_ignored(exchange):
    ids = [7, "語", "x" * 200]
    data = b"\n \r\n".join(line("event.read", call_id) for call_id in ids).rstrip()
    replies = exchange(b"\xef\xbb\xbf" + data)
    assert [(reply["id"], type(reply["result"])) for reply in replies] == [(i, list) for i in ids]


BAD_LINES = [
    (b"{oops\n", None, "not JSON"),
    (b"\xff\n", None, "UTF-8"),
    (b"[" * 100_000 + b"\n", None, "nested"),
    (b"[]\n", None, "must be an object"),
    (b'{"method":"session.list"}\n', None, "id must be"),
    (line("session.list", "x" * 201), None, "200 bytes"),
    (b"x" * (16 * 2**20 + 1) + b"\n", None, "16 MiB"),
    (b'{"id":1}\n', 1, "unknown method"),
    (b'{"id":1,"method":"session.list","params":[]}\n', 1, "params must be an object"),
    (line("session.lsit"), 1, "did you mean session.list?"),
    (line("session.list", all="yes"), 1, "all must be true or false"),
    (line("session.list", every=True), 1, "unknown keys: every"),
    (line("session.read"), 1, "session is required"),
    (line("session.read", session=5), 1, "session must be a string"),
    (line("session.fetch", all=True, wait_ms=1.5), 1, "wait_ms must be an integer"),
    (line("session.fetch", all=True, until=[]), 1, "until must be one of"),
    (line("session.restart", session="@a", environment=[]), 1, "environment"),
    (line("session.restart", session="@a", environment={"A": 1}), 1, "must be a string"),
    (line("session.restart", session="@a", rows=0), 1, "rows must be from"),
    (line("session.create", title="t", harness="codex", request_id="r"), 1, "prompt is required"),
    (line("session.send", session="@a", prompt="p", request_id="r", cwd="/"), 1, "resume"),
    (line("transcript.read_raw", session="@a", limit_bytes=2**23 + 1), 1, "limit_bytes"),
]


def test_each_bad_line_gets_an_error_that_names_the_cause_and_the_next_is_served(exchange):
    *replies, last = exchange(b"".join(data for data, _, _ in BAD_LINES) + LIST)
    for reply, (_, call_id, cause) in zip(replies, BAD_LINES, strict=True):
        check_error(reply["error"])
        assert (reply["id"], reply["error"]["code"]) == (call_id, "INVALID_ARGUMENT")
        assert cause in reply["error"]["message"]
    assert "sessions" in last["result"]


def test_nesting_of_any_depth_is_refused_without_a_crash(exchange):
    call = b'{"id":1,"method":"session.fetch","params":{"until":%s}}\n'
    replies = exchange(b"".join(call % (b"[" * n + b"]" * n) for n in range(900, 1100, 2)))
    assert [reply["error"]["code"] for reply in replies] == ["INVALID_ARGUMENT"] * 100


@pytest.mark.parametrize("method", ["server.stop", "server.read", "session.attach"])
def test_the_proxy_passes_public_methods_only(shared, method):
    (reply,) = through_stdio(shared, line(method))
    assert "not a public method" in reply["error"]["message"]


def test_the_proxy_answers_profile_list_without_a_daemon(rig):
    assert through_stdio(rig, line("profile.list")) == [{"id": 1, "result": {"profiles": []}}]
    assert not os.path.exists(rig.paths.socket)


def test_the_proxy_works_in_a_directory_that_has_been_deleted(shared):
    (doomed := shared.root / unique()).mkdir()
    params = {"harness": "codex", "prompt": "hello"}
    with shared.start("rpc", "--stdio", cwd=doomed) as proxy:
        doomed.rmdir()
        calls = [line("session.run", **params, cwd=cwd) for cwd in (None, ".", str(shared.work))]
        replies = [
            json.loads(reply) for reply in proxy.communicate(b"".join(calls))[0].splitlines()
        ]
    assert [reply.get("error", {}).get("code") for reply in replies] == ["INVALID_ARGUMENT"] * 2 + [
        None
    ]


def test_subscribe_is_one_reply_and_then_an_event_a_line(shared):
    session = shared.idle()
    with shared.start("rpc", "--stdio") as proxy:
        proxy.stdin.write(line("event.subscribe", session=session))
        proxy.stdin.close()
        reply, *events = (json.loads(proxy.stdout.readline()) for _ in range(5))
        proxy.stdout.close()
    assert reply["result"]["subscribed"]
    assert events == shared.call("event.read", session=session)


def test_a_client_that_vanishes_cancels_no_accepted_work(shared):
    params = {"title": "t", "harness": "codex", "cwd": str(shared.work), "request_id": unique()}
    params |= {"prompt": (prompt := unique()), "environment": shared.environment}
    for data in (b'{"id":1,"meth', line("session.create", **params)):
        with contextlib.closing(shared.connect()) as connection:
            connection.socket.sendall(data)
    shared.model.wait_for(prompt)
    receipt = shared.call("session.create", **params)
    assert receipt["replayed"]
    assert shared.result(receipt["session"]["id"])["status"] == "completed"
    assert os.path.getsize(shared.paths.stderr) == 0
