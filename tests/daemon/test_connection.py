"""Clients that leave, or stop reading."""

import json
import socket

import pytest
import trio
import trio.testing

from dlgt.core.inputs import Retrying
from dlgt.core.journal import Retention
from dlgt.daemon.connection import serve_connection
from dlgt.store.journal import StoredRecord
from specs.in_process import open_session, submit

DAY_MS = 24 * 60 * 60 * 1000
LONG_POLL = {"session": "claude:first", "until": "result", "wait_ms": DAY_MS}


@pytest.fixture
async def client(runtime, nursery):
    ours, theirs = socket.socketpair()
    runtime.connections += 1
    nursery.start_soon(serve_connection, runtime, theirs)
    with trio.socket.from_stdlib_socket(ours) as client:
        yield client


async def send(client, method, **params):
    await client.send(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
    await trio.testing.wait_all_tasks_blocked()


async def replies_until_the_end(client):
    received = b""
    while data := await client.recv(1 << 20):
        received += data
    return [json.loads(line) for line in received.splitlines()]


@pytest.mark.parametrize("first", ["nothing", "ends its side", "sends more"])
async def test_a_waiter_who_hangs_up_is_let_go(runtime, client, first, autojump_clock):
    submit(await open_session(runtime))
    await send(client, "session.fetch", **LONG_POLL)
    if first == "ends its side":
        client.shutdown(socket.SHUT_WR)
    elif first == "sends more":
        await send(client, "session.fetch", **LONG_POLL)
    await trio.sleep(60)
    assert runtime.connections == 1
    client.close()
    assert await runtime.sessions.changes.until(lambda: not runtime.connections, 60)


async def test_a_follower_who_falls_behind_retention_is_dropped_with_no_hole(runtime, client):
    runtime.sessions.journal.retention = Retention(events=10)
    submit(session := await open_session(runtime))
    await send(client, "event.subscribe")
    for _ in range(20):
        session.apply(Retrying("overloaded"))
    _, *events = await replies_until_the_end(client)
    assert [event["seq"] for event in events] == [1, 2, 3]


async def test_a_fault_in_a_handler_is_an_internal_error_and_the_next_call_works(
    runtime, client, monkeypatch
):
    await open_session(runtime)
    monkeypatch.setattr(StoredRecord, "latest_result", lambda _: {}["a secret"])
    await send(client, "session.read", session="claude:first")
    await send(client, "session.list")
    client.shutdown(socket.SHUT_WR)
    broken, working = await replies_until_the_end(client)
    assert broken["error"]["code"] == "INTERNAL"
    assert "a secret" not in broken["error"]["message"]
    assert len(working["result"]["sessions"]) == 1
