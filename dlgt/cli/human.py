"""Views for people. Everything that an agent wrote is escaped before it reaches their terminal."""

import json
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

# rich takes longer to import than most commands take to run, so only tables use it.
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

Document = dict[str, Any]

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = {
    **dict.fromkeys(("idle", "completed", "ok"), "green"),
    **dict.fromkeys(("busy", "starting", "restarting"), "cyan"),
    **dict.fromkeys(("blocked", "canceling", "canceled", "interrupted", "warn"), "yellow"),
    **dict.fromkeys(("failed", "fail"), "red"),
    **dict.fromkeys(("stopping", "stopped", "asleep", "skip"), "dim"),
}


def escape(value: object) -> str:
    text = "-" if value is None else str(value).replace("\r\n", "\n")
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: object = "", *, aside: bool = False) -> None:
    """Asides go to standard error, so that an answer can be piped by itself."""
    stream = sys.stderr if aside else sys.stdout
    stream.buffer.write(escape(text).encode(errors="replace") + b"\n")
    stream.buffer.flush()


def _table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, pad_edge=False, show_header=any(headings := list(headings)))
    for heading in headings:
        table.add_column(heading, overflow="fold", no_wrap=heading in ("ALIAS", "STATE", "ID"))
    for row in rows:
        table.add_row(*(Text(escape(cell), _COLOURS.get(str(cell), "")) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def duration(milliseconds: float) -> str:
    seconds = milliseconds / 1000
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"


def _state(session: Document) -> str:
    return "asleep" if session.get("asleep") else str(session["state"])


def _sessions(document: Document) -> None:
    if not (sessions := document["sessions"]):
        say("No Sessions.")
        return
    now = time.time() * 1000
    rows = (
        (s["alias"], _state(s), duration(now - s["updated_at_ms"]), s["title"], s["id"])
        for s in sessions
    )
    _table(("ALIAS", "STATE", "FOR", "TITLE", "ID"), rows)


def _session_line(session: Document, *, aside: bool = False) -> None:
    say(f"{session['alias']}  {_state(session)}  {session['id']}", aside=aside)
    if blocker := session.get("blocked_on"):
        say(f"waiting on a {blocker['kind']}:\n{_quoted(blocker['summary'])}", aside=aside)


def _quoted(text: str) -> str:
    """Every line is marked, so that no command can pass itself off as our own words."""
    return "\n".join(f"  │ {line}" for line in escape(text).split("\n"))


def _result(result: Document, *, aside: bool = False) -> None:
    if result["final_text"]:
        say(result["final_text"])
    say(summary_of(result), aside=aside)


def summary_of(result: Document) -> str:
    took = duration(result["completed_at_ms"] - result["started_at_ms"])
    facts = [f"#{result['execution_seq']} {result['status']} in {took}"]
    if usage := result["usage"]:
        facts.append(f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out")
        facts += [] if usage["cost_usd"] is None else [f"${usage['cost_usd']:.4f}"]
    if result["error"] and result["status"] == "failed":
        facts.append(result["error"]["message"])
    return " · ".join(facts)


def _ran(document: Document) -> None:
    if document["result"]:
        _result(document["result"], aside=True)
    _session_line(document["session"], aside=True)


def _shown(document: Document) -> None:
    session = document["session"]
    names = ("id", "alias", "title", "state", "model", "effort", "approval", "cwd")
    rows = [(name, session[name]) for name in names]
    rows += [("waiting on", session["blocked_on"]["summary"])] if "blocked_on" in session else []
    rows += [("error", session["error"]["message"])] if "error" in session else []
    _table(("", ""), rows)
    if document["result"]:
        say()
        _result(document["result"])


def _receipt(document: Document) -> None:
    _session_line(document["session"])
    replayed = " (replayed)" if document.get("replayed") else ""
    submission = f"{document['submission']}{replayed}"
    execution = f"#{document['execution_seq']} " if document["execution_seq"] else ""
    submission += ", steered" if document.get("steered") else ""
    say(f"{execution}{submission} · cursor {document['cursor']}")


def _event(event: Document) -> None:
    details = (event.get(name) for name in ("result_status", "reason"))
    execution = f" #{event['execution_seq']}" if "execution_seq" in event else ""
    said = "".join(f" {detail}" for detail in details if detail)
    say(f"{event['seq']:>5}  {event['session_id']}  {event['type']}{execution}{said}")


def _fetched(document: Document) -> None:
    for bucket in document["sessions"]:
        _session_line(bucket["session"])
        for result in bucket["results"]:
            _result(result)
        if (screen := bucket.get("screen")) and not bucket["results"]:
            say("\n".join(screen["stable"] + screen["live"]))
    more = " · there is more" if document["has_more"] else ""
    say(f"{document['reason']} · cursor {document['cursor']}{more}")


def _canceled(document: Document) -> None:
    _session_line(document["session"])
    _result(document["result"]) if document["result"] else say("Nothing was running.")


def _models(document: Document) -> None:
    say(f"{document['harness']}: {document['discovery']}")
    if "error" in document:
        say(document["error"]["message"])
    rows = [
        (m["id"], m.get("display_name"), " ".join(m.get("efforts", ()))) for m in document["models"]
    ]
    if rows:
        _table(("ID", "NAME", "EFFORTS"), rows)


def _harnesses(document: Document) -> None:
    for harness in document["harnesses"]:
        if "models" in harness:
            _models(harness)
        else:
            _table((harness["id"], ""), harness["approvals"].items())


def _profiles(document: Document) -> None:
    names = ("name", "harness", "model", "effort", "approval")
    rows = ([profile.get(name) for name in names] for profile in document["profiles"])
    _table((name.upper() for name in names), rows)


def _checks(document: Document) -> None:
    rows = (
        (c["status"], c["id"], c["evidence"] + (f"\n→ {c['hint']}" if "hint" in c else ""))
        for c in document["checks"]
    )
    _table(("STATE", "CHECK", ""), rows)


def _waited(document: Document) -> None:
    for result in document["results"]:
        say(result["session_id"], aside=True)
        _result(result, aside=True)
    if document["pending"]:
        say(f"pending: {' '.join(document['pending'])}", aside=True)


def _turns(document: Document) -> None:
    for turn in document["turns"]:
        say("\n".join(f"> {line}" for line in (turn["prompt"] or "…").splitlines()))
        _result(turn)
        say()


def answering_commands(session_id: str, request: int, kind: str) -> list[str]:
    start = f"dlgt answer {shlex.quote(session_id)} --request {request}"
    return [f"{start} --text ANSWER" if kind == "question" else f"{start} allow", f"{start} deny"]


def _approvals(document: Document) -> None:
    if not document["approvals"]:
        say("Nothing waits.")
    for pending in document["approvals"]:
        session_id = pending["session_id"]
        say(f"{session_id} asks for a {pending['kind']}:")
        say(_quoted(pending["summary"]))
        if "prompt" in pending:  # with --full
            detail = json.dumps(pending["detail"], ensure_ascii=False, indent=2)
            say(f"in detail:\n{_quoted(detail)}")
        commands = answering_commands(session_id, pending["request"], pending["kind"])
        say("\n".join(commands if pending["answerable"] else [f"dlgt attach {session_id}"]))
        say()


def _removed(document: Document) -> None:
    verb = "would delete" if document["dry_run"] else "deleted"
    for each in document["sessions"]:
        what = "the Session and its" if each["removed"] else "its oldest"
        count = "execution" if each["turns"] == 1 else f"{each['turns']} executions"
        say(f"{each['session_id']}  {verb} {what} {count}")
        if tree := each.get("worktree"):
            say(
                f"kept {tree['path']}: {tree['kept']}"
                if "kept" in tree
                else f"removed {tree['path']}"
            )
    if not document["sessions"]:
        say("Nothing to delete.")


def _stats(document: Document) -> None:
    rows = (
        (
            *(stat["name"], stat["runs"], f"{stat['success_rate']:.0%}"),
            duration(stat["mean_duration_ms"]),
            *(f"{stat['input_tokens']:,}", f"{stat['output_tokens']:,}"),
            None if stat["cost_usd"] is None else f"${stat['cost_usd']:.2f}",
        )
        for stat in document["stats"]
    )
    _table(("NAME", "RUNS", "COMPLETED", "MEAN", "IN", "OUT", "COST"), rows)


def _advice(document: Document) -> None:
    if "hint" in document:
        say(f"→ {document['hint']}", aside=True)


def _files(document: Document) -> None:
    for file in document["files"]:
        say(f"{file['action']:<11}{file['path']}")
    if document["dry_run"]:
        say("Nothing was written.")
    _advice(document)


def _config(document: Document) -> None:
    is_same = document.get("changed") is False or document.get("changes") == []
    say(document["path"] + " is unchanged" * is_same)
    if "roster" in document:
        say(f"roster: {', '.join(document['roster']) or 'empty'}")
    for change in document.get("changes", ()):
        say(f"{change['key']}: {escape(change['from'])} → {escape(change['to'])}")
    for label, name in (("kept yours", "kept"), ("warning", "warnings")):
        for text in document.get(name, ()):
            say(f"{label}: {text}")
    if "backup" in document:
        say(f"the old file is {document['backup']}")
    if document.get("dry_run"):
        say("Nothing was written.")
    _advice(document)


def _events(document: Document) -> None:
    for event in document["events"]:
        _event(event)


def _fields(fields: Document) -> None:
    for name, value in fields.items():
        if name not in ("ok", "info"):
            say(f"{name}: {value}")


def _error(document: Document) -> None:
    error = document["error"]
    if "session" in document:
        _ran(document)
    if "results" in document:
        _waited(document)
    say(f"dlgt: {error['code']}: {error['message']}", aside=True)
    for advice in filter(None, (error.get("hint"), error.get("action"))):
        say(f"→ {advice}", aside=True)


# The first view whose fields a document has.
_VIEWS: list[tuple[set[str], Callable[[Document], None]]] = [
    ({"models"}, _models),
    ({"error"}, _error),
    ({"reason", "sessions"}, _fetched),
    ({"files"}, _files),
    ({"path"}, _config),
    ({"dry_run"}, _removed),
    ({"pending"}, _waited),
    ({"turns"}, _turns),
    ({"approvals"}, _approvals),
    ({"stats"}, _stats),
    ({"sessions"}, _sessions),
    ({"submission"}, _receipt),
    ({"canceled"}, _canceled),
    ({"result", "execution_seq"}, _shown),
    ({"result"}, _ran),
    ({"session"}, lambda document: _session_line(document["session"])),
    ({"stopping"}, lambda document: say(f"{document['session_id']}  stopped")),
    ({"events"}, _events),
    ({"event"}, lambda document: _event(document["event"])),
    ({"lines"}, lambda document: say("\n".join(document["lines"]))),
    ({"harnesses"}, _harnesses),
    ({"profiles"}, _profiles),
    ({"profile"}, lambda document: _fields(document["profile"])),
    ({"checks"}, _checks),
    (set(), _fields),
]


def print_view(document: Document) -> None:
    next(view for fields, view in _VIEWS if fields <= document.keys())(document)
    if notice := document.get("info"):
        say(f"dlgt {notice['latest_version']} is out: {notice['command']}", aside=True)
