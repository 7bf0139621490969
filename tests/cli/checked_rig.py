"""A rig that holds every reply to the output contract and to the wire's schemas."""

import contextlib
import secrets

import psutil
import pytest

from dlgt.protocol.errors import DlgtError
from dlgt.testing.rig import Rig
from specs.wire_schemas import check_error, check_reply

# From v1's and the contract's tables, so that a change to the product's own table is noticed.
EXIT_STATUSES = {"CANCEL_TIMEOUT": 3, "WAIT_TIMEOUT": 3, "SESSION_BLOCKED": 4, "SESSION_BUSY": 5}
METHODS = {
    **{name: f"session.{name}" for name in ("send", "run", "restart", "fetch", "cancel", "stop")},
    "new": "session.create",
    "show": "session.read",
    "list": "session.list",
    "scrollback": "scrollback.read",
    "logs": "transcript.read_raw",
}
UNKNOWN_ID = "00000000-0000-4000-8000-000000000000"


def unique():
    return secrets.token_hex(6)


def new_command(*options, prompt="hello", harness="codex"):
    required = {"--title": "test", "--harness": harness, "--request-id": unique()}
    missing = [word for pair in required.items() if pair[0] not in options for word in pair]
    return ["new", *missing, *options, *(["--", prompt] if prompt is not None else [])]


def send_command(session, *options, prompt="hello"):
    return ["send", session, "--request-id", unique(), *options, "--", prompt]


def document_of(outcome):
    assert outcome.stderr == b"", outcome
    assert outcome.stdout.endswith(b"\n") and outcome.stdout.count(b"\n") == 1, outcome
    return outcome.json


def argv_of(process):
    """Empty if it has ended since it was listed, as a hook's process may."""
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def assert_gone(processes):
    """A process that only waits to be collected by init counts as gone."""

    def is_running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    for _ in range(600):
        if not (processes := list(filter(is_running, processes))):
            return
        psutil.wait_procs(processes, timeout=0.05)
    raise AssertionError(f"still running: {processes}")


class CheckedRig(Rig):
    def call(self, method, **params):
        try:
            result = super().call(method, **params)
        except DlgtError as error:
            check_error(error.fields())
            raise
        check_reply(method, result)
        return result

    def ok(self, *arguments, **options):
        """Run a command that must succeed, and return its document without `ok`."""
        outcome = self.cli(*arguments, **options)
        document = document_of(outcome)
        assert (outcome.status, document.pop("ok")) == (0, True), outcome
        if arguments[0] in METHODS:
            check_reply(METHODS[arguments[0]], document)
        return document

    def refused(self, code, *arguments, **options):
        """Run a command that must fail with that code, and return its error."""
        outcome = self.cli(*arguments, **options)
        document = document_of(outcome)
        assert (document["ok"], document.get("error", {}).get("code")) == (False, code), outcome
        assert outcome.status == EXIT_STATUSES.get(code, 1)
        check_error(document["error"])
        return document["error"]

    @contextlib.contextmanager
    def refusing(self, code):
        """The same for RPC calls in the block. The error's fields are there after it."""
        fields = {}
        with pytest.raises(DlgtError) as caught:
            yield fields
        fields |= caught.value.fields()
        assert fields["code"] == code, fields

    def idle(self, prompt="hello", harness="codex", **params):
        session = self.new(prompt, harness, **params)
        self.result(session)
        return session

    def busy(self, prompt="HANG", harness="codex", **params):
        session = self.new(prompt := f"{unique()} {prompt}", harness, **params)
        self.model.wait_for(prompt)
        return session

    def blocked(self, harness="claude", **params):
        session = self.new("BASH:echo approved", harness, approval="manual", **params)
        assert self.settle(session)["session"]["state"] == "blocked"
        return session

    def show(self, session):
        return self.call("session.read", session=session)

    def state(self, session):
        return self.show(session)["session"]["state"]

    def event_types(self, session):
        events = self.call("event.read", session=session)
        return [event["type"].removeprefix("session.") for event in events]

    def program(self, script):
        """An executable shell script, to stand in for a Harness that misbehaves."""
        path = self.root / f"program-{unique()}"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)
