"""`models`, `harnesses`, and the check of an effort against Claude's snapshot."""

import json
import os
import socketserver
import threading
from pathlib import Path

import pytest
import trio

from dlgt.harness.claude import catalog

ALIASES = ["default", "best", "sonnet", "opus", "haiku"]


def entry(model_id, *efforts):
    levels = {level: {"supported": level in efforts} for level in ("low", "high", "max")}
    effort = {"supported": bool(efforts), **levels}
    return {"id": model_id, "display_name": model_id.title(), "capabilities": {"effort": effort}}


def http(body, status=200):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


ENTRIES = [entry("claude-big-5", "low", "high"), entry("claude-small-4-5-20251001")]
SNAPSHOT = http(json.dumps({"data": ENTRIES}).encode())


class Publisher(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.requests.append(self.rfile.readline())
        while self.rfile.readline().strip():
            pass
        self.wfile.write(self.server.reply)


@pytest.fixture
def publisher(dlgt):
    with socketserver.TCPServer(("127.0.0.1", 0), Publisher) as server:
        server.reply, server.requests = SNAPSHOT, []
        server.url = f"http://127.0.0.1:{server.server_address[1]}/models.json"
        dlgt.environment["DLGT_CLAUDE_MODELS_URL"] = server.url
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def claude_models(dlgt, **env):
    return dlgt.cli("models", "--harness", "claude", env=env)


def launch(dlgt, model, effort):
    return dlgt.cli("run", "--harness", "claude", "--model", model, "--effort", effort, "--", "hi")


def test_claude_lists_its_aliases_and_then_the_snapshots_undated_ids(dlgt, publisher):
    listed = claude_models(dlgt)
    assert (listed["source"], listed["discovery"]) == (publisher.url, "snapshot")
    assert listed["models"] == [
        {"id": "default", "kind": "alias", "recommended": True},
        *({"id": alias, "kind": "alias"} for alias in ALIASES[1:]),
        {"id": "claude-big-5", "display_name": "Claude-Big-5", "efforts": ["low", "high"]},
        {"id": "claude-small-4-5", "display_name": "Claude-Small-4-5-20251001", "efforts": []},
    ]


def test_the_snapshot_is_kept_for_a_day_across_daemons(dlgt, publisher):
    first = claude_models(dlgt)
    dlgt.cli("server", "stop")
    assert claude_models(dlgt).stdout == first.stdout
    assert len(publisher.requests) == 1
    (cached,) = Path(dlgt.paths.cache).iterdir()
    os.utime(cached, (0, cached.stat().st_mtime - 25 * 3600))
    claude_models(dlgt)
    assert len(publisher.requests) == 2


def test_a_cache_that_is_damaged_or_from_another_source_is_not_used(dlgt, publisher):
    claude_models(dlgt)
    (cached,) = Path(dlgt.paths.cache).iterdir()
    cached.write_text('{"data": [')
    assert claude_models(dlgt)["discovery"] == "snapshot"
    claude_models(dlgt, DLGT_CLAUDE_MODELS_URL=f"{publisher.url}?other")
    assert len(publisher.requests) == 3


def test_an_unusable_snapshot_leaves_the_aliases_and_partial_discovery(dlgt, publisher):
    bodies = [b"<html>", b"[]", b'{"data":[]}', b'{"data":[{"id":5}]}', b"\xff", b"[" * 100_000]
    torn = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n{"
    for publisher.reply in (*map(http, bodies), http(b"", 404), b"", b"not HTTP\r\n", torn):
        listed = claude_models(dlgt)
        assert (listed.status, listed["discovery"]) == (0, "partial"), publisher.reply[:80]
        assert [model["id"] for model in listed["models"]] == ALIASES
        assert listed["error"]["message"].startswith("no usable snapshot: ")


async def test_a_download_that_never_ends_gives_partial_discovery(tmp_path, mock_clock):
    listener = (await trio.open_tcp_listeners(0, host="127.0.0.1"))[0]
    url = f"http://127.0.0.1:{listener.socket.getsockname()[1]}/"
    mock_clock.autojump_threshold = 0
    async with listener:
        listed = await catalog.list_models({"DLGT_CLAUDE_MODELS_URL": url}, tmp_path)
    assert listed.discovery == "partial"
    assert listed.error["message"] == "no usable snapshot: no answer within 5 s"


def test_the_download_goes_through_the_callers_proxy(dlgt, publisher):
    publisher.reply = http(b"", 403)
    proxy = publisher.url.removesuffix("/models.json")
    claude_models(dlgt, DLGT_CLAUDE_MODELS_URL="https://127.0.0.1:1/", https_proxy=proxy)
    assert publisher.requests[0].startswith(b"CONNECT 127.0.0.1:1 ")


def test_an_exact_models_effort_is_checked_before_claude_starts(dlgt, publisher):
    claude_models(dlgt)
    for model, supported in [("claude-big-5", "low, high"), ("claude-small-4-5-20251001", "none")]:
        error = launch(dlgt, model, "max")["error"]
        assert error["code"] == "INVALID_ARGUMENT"
        assert error["message"] == f"{model} does not support effort max; it supports: {supported}"
    assert dlgt.cli("list", "--all")["sessions"] == []
    assert launch(dlgt, "claude-big-5", "high").status == 0


def test_an_alias_or_an_unknown_model_is_left_to_claude(dlgt, publisher):
    claude_models(dlgt)
    assert launch(dlgt, "opus", "max").status == launch(dlgt, "claude-new-9", "max").status == 0


def test_a_launch_never_downloads_and_without_a_snapshot_fails_open(dlgt, publisher):
    assert launch(dlgt, "claude-big-5", "max").status == 0
    assert publisher.requests == []


def test_a_harness_that_cannot_be_reached_is_unavailable_and_the_rest_are_listed(dlgt, publisher):
    listed = dlgt.cli("models", env={"DLGT_CODEX_BIN": "/bin/false"})
    codex, claude, *_ = listed["harnesses"]
    assert (listed.status, claude["discovery"]) == (0, "snapshot")
    assert (codex["harness"], codex["discovery"], codex["models"]) == ("codex", "unavailable", [])
    assert "exited with status 1" in codex["error"]["message"]


def test_harnesses_lists_capabilities_of_all_or_of_one(dlgt):
    codex, claude, *_ = dlgt.cli("harnesses")["harnesses"]
    assert (codex["id"], codex["harness_options"]) == ("codex", False)
    assert (claude["id"], claude["harness_options"]) == ("claude", True)
    assert list(codex["approvals"]) == list(claude["approvals"]) == ["auto", "manual", "full"]
    assert dlgt.cli("harnesses", "claude")["harnesses"] == [claude]


def test_an_unknown_harness_names_the_nearest(dlgt):
    assert dlgt.cli("harnesses", "claud")["error"]["code"] == "NOT_FOUND"
    error = dlgt.cli("models", "--harness", "codx")["error"]
    assert error["message"] == "unknown Harness 'codx'; did you mean codex?"
