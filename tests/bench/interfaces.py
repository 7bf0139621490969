"""Each command through the CLI, `rpc --stdio`, the Python API and MCP, on the stand-in Codex."""

import contextlib
import json
import secrets
import sys
import time
from collections import defaultdict
from statistics import median

from measure import print_heading, print_ratio, wait_for_quiet

import dlgt
from dlgt.testing.isolation import isolate
from dlgt.testing.rig import Rig

ROUNDS = 15
LARGE = 1_000_000
WAYS = ("CLI", "RPC", "Python", "MCP")
# Command: its RPC method, its Python method and its MCP tool.
COMMANDS = {
    "run": ("session.run", "run", "delegate"),
    "new": ("session.create", "new", None),
    "send": ("session.send", "send", None),
    "wait": ("session.wait", "wait", "wait"),
    "show": ("session.read", "show", "read"),
    "fetch": ("session.fetch", "fetch", None),
    "turns": ("turn.list", "turns", None),
    "events": ("event.read", "events", None),
    "scrollback": ("scrollback.read", "scrollback", None),
    "logs": ("transcript.read_raw", "logs", None),
    "list": ("session.list", "sessions", "list"),
    "stats": ("stats.read", "stats", None),
    "harnesses": ("harness.list", "harnesses", None),
    "approvals": ("approval.list", "approvals", None),
    "answer": ("approval.answer", "answer", "answer"),
    "cancel": ("session.cancel", "cancel", "cancel"),
    "restart": ("session.restart", "restart", None),
    "fork": ("session.fork", "fork", None),
    "sleep": ("session.sleep", "sleep", None),
    "stop": ("session.stop", "stop", "stop"),
    "prune": ("session.prune", "prune", None),
    "rm": ("session.remove", "remove", None),
}


class Ways:
    """Each is timed until its reply is parsed. Only the CLI starts a process for a call."""

    def __init__(self, rig, stack):
        self.rig = rig
        self.client = stack.enter_context(dlgt.Client(environment=rig.environment))
        self.rpc = stack.enter_context(rig.start("rpc", "--stdio", stderr=None))
        self.mcp = stack.enter_context(rig.start("mcp", stderr=None))
        greeting = {"capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.ask(self.mcp, "initialize", greeting | {"protocolVersion": "2025-11-25"})

    def ask(self, process, method, params):
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        process.stdin.write(json.dumps(call).encode() + b"\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())["result"]

    def call(self, way, command, params):
        method, name, tool = COMMANDS[command]
        if way == "CLI":
            outcome = self.rig.cli(*argv_of(command, params), stdin=params.get("prompt", ""))
            assert outcome["ok"], outcome
        elif way == "RPC":
            self.ask(self.rpc, method, params)
        elif way == "Python":
            options = dict(params)
            getattr(self.client, name)(*options.pop("sessions", ()), **options)
        else:
            reply = self.ask(self.mcp, "tools/call", {"name": tool, "arguments": params})
            document = json.loads(reply["content"][0]["text"])
            assert document["ok"] and not document.get("pending"), document


def argv_of(command, params):
    argv = [command, *params.get("sessions", ()), *(["--raw", "--json"] * (command == "logs"))]
    for name, value in params.items():
        if name == "decision" or (name == "session" and command != "run"):
            argv.append(value)
        elif name != "sessions":
            flag = f"--{name.replace('_', '-')}"
            argv.append(
                "--stdin" if name == "prompt" else flag if value is True else f"{flag}={value}"
            )
    return argv


def life_of_a_session(rig, size):
    """Yields each call to time, and does between them what the next one needs."""

    def named():
        return {"request_id": secrets.token_hex(8)}

    prompt = f"BIG:{size}\n".ljust(size, "p")
    at = {"session": "@bench"}
    yield "new", {"harness": "codex", "title": "t", "alias": "@bench", "prompt": prompt, **named()}
    assert len(rig.result("@bench")["final_text"]) == size
    yield "send", {**at, "prompt": prompt, **named()}
    rig.result("@bench")
    yield "run", {**at, "prompt": prompt}
    yield "wait", {"sessions": ["@bench"]}
    for command in ("show", "fetch", "turns", "events", "scrollback", "logs"):
        yield command, at
    for command in ("list", "stats", "harnesses"):
        yield command, {}
    rig.send("@bench", "ASK")
    request = rig.settle("@bench")["session"]["blocked_on"]["request"]
    yield "approvals", at
    yield "answer", {**at, "request": request, "decision": "deny"}
    rig.result("@bench")
    rig.send("@bench", "HANG")
    yield "cancel", at
    yield "restart", at
    yield "fork", {**at, "alias": "@copy", **named()}
    yield "sleep", at
    yield "stop", {"session": "@copy"}
    rig.call("session.stop", **at)
    yield "prune", {**at, "keep_turns": 3}
    yield "rm", at
    rig.call("session.remove", session="@copy")


def one_life(ways, way, size):
    for command, params in life_of_a_session(ways.rig, size):
        is_offered = way != "MCP" or COMMANDS[command][2]
        started = time.perf_counter()
        ways.call(way if is_offered else "RPC", command, params)
        if is_offered:
            yield command, time.perf_counter() - started


def print_table(ways, size, rounds):
    samples = defaultdict(list)
    for _ in range(rounds):
        for way in WAYS:
            for command, elapsed in one_life(ways, way, size):
                samples[command, way].append(elapsed)
    print(f"\n{f'{size:,} characters, ms':26}", *(f"{way:>8}" for way in WAYS))
    for command in COMMANDS:
        found = (samples[command, way] for way in WAYS)
        cells = (f"{median(each) * 1000:8.2f}" if each else f"{'-':>8}" for each in found)
        print(f"{command:26}", *cells, flush=True)


def print_show(ways, rounds):
    def timed(way, calls):
        started = time.perf_counter()
        for _ in range(calls):
            ways.call(way, "show", {"session": session})
        return (time.perf_counter() - started) / calls

    ways.rig.result(session := ways.rig.new("SAY:pong", "codex"))
    timed("Python", 1)  # the first call connects, and builds the decoder
    wait_for_quiet(ways.rig)
    print_heading("CLI")
    # A call by itself comes after the other way's, and so finds the processor's caches cold.
    for name, calls in (("ten in a row", 10), ("one by itself", 1)):
        pairs = [(timed("Python", calls), timed("CLI", calls)) for _ in range(rounds * 10 // calls)]
        print_ratio(f"show in Python, {name}", *zip(*pairs, strict=True), 1 / 20)


def main(rounds=ROUNDS):
    with Rig() as rig, contextlib.chdir(rig.work), contextlib.ExitStack() as stack:
        ways = Ways(rig, stack)
        print_show(ways, rounds)
        for size in (20, LARGE):
            print_table(ways, size, rounds)


if __name__ == "__main__":
    isolate()
    main(int(sys.argv[1]))
