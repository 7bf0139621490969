"""`approver`: a judge Profile decides each request that waits."""

import contextlib
import json
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dlgt.cli.calls import ask
from dlgt.cli.delegate import new_session, read_text
from dlgt.cli.observe import next_streamed_line
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation, parse
from dlgt.client.connection import result_of
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.verdict import judge_prompt, read_verdict

Json = dict[str, Any]

_TITLE = "dlgt approver's judge"
_JUDGES_AT_ONCE = 4
_JUDGING_MS = 5 * 60 * 1000


def approver(invocation: Invocation, output: Output) -> None:
    with tempfile.TemporaryDirectory(prefix="dlgt-judge-") as empty:
        _Approver(invocation, output, empty).run()


class _Approver:
    def __init__(self, invocation: Invocation, output: Output, directory: str) -> None:
        self._invocation = invocation
        self._output = output
        self._note = read_text(note) if (note := invocation.text("--note")) else None
        # It has read a stranger's text, so it works in an empty directory and may approve nothing.
        as_run = ["run", f"--profile={invocation.text('--judge')}", "--approval=manual"]
        self._judge = new_session(parse([*as_run, f"--cwd={directory}", f"--title={_TITLE}"]))
        if self._judge["harness"] is None:
            raise invalid("the judge's Profile needs a harness")
        self._printing = threading.Lock()

    def _call(self, method: str, **params: object) -> Any:
        connection, reply = ask(self._invocation, method, **params)
        connection.close()
        return result_of(json.loads(reply))

    def run(self) -> None:
        judges, seen = ThreadPoolExecutor(_JUDGES_AT_ONCE), set[int]()
        stream, reply = ask(self._invocation, "session.follow", all=True)
        result_of(json.loads(reply))
        while True:
            waiting = self._call("approval.list", full=True)["approvals"]
            for pending in waiting:
                if pending["request"] not in seen:
                    judges.submit(self._handle, pending)
            seen = {pending["request"] for pending in waiting}
            while (line := next_streamed_line(stream)) and json.loads(line)["type"] != "blocked":
                pass
            if not line:
                return

    def _handle(self, pending: Json) -> None:
        told = {name: pending[name] for name in ("session_id", "request", "kind", "summary")}
        try:
            shown = self._call("session.read", session=pending["session_id"])
            if shown["session"]["title"] == _TITLE:
                return
            decision, reason = self._decide(pending, shown)
            at = {"session": pending["session_id"], "request": pending["request"]}
            why = reason if decision == "deny" and reason.isprintable() and reason.strip() else None
            self._call("approval.answer", decision=decision, reason=why, **at)
        except (DlgtError, ValueError) as error:
            decision, reason = "undecided", str(error)
        with self._printing:
            self._output.print_document(told | {"decision": decision, "reason": reason})

    def _decide(self, pending: Json, shown: Json) -> tuple[str, str]:
        """Raises unless there is a clear verdict."""
        if pending["kind"] in ("question", "dialog") or not pending["answerable"]:
            raise ValueError("it is for a person to answer")
        request = {name: pending[name] for name in ("kind", "summary", "detail")}
        prompt = judge_prompt(
            request | {"cwd": shown["session"]["cwd"]}, pending.get("prompt"), self._note
        )
        try:
            ran = self._call("session.run", prompt=prompt, timeout_ms=_JUDGING_MS, **self._judge)
        except DlgtError as error:
            if judge := error.context.get("session_id"):
                with contextlib.suppress(DlgtError):
                    self._call("session.stop", session=judge)
            raise ValueError(f"the judge failed: {error.message}") from None
        if (verdict := read_verdict(ran["result"]["final_text"])) is None:
            raise ValueError("the judge's answer is not a clear verdict")
        return "allow" if verdict[0] else "deny", verdict[1]
