"""A Session as a line of text, and the farm as one. What agents wrote is escaped here."""

import time
from collections import Counter
from pathlib import Path

from rich.text import Text

from dlgt.cli.human import escape
from dlgt.cli.top.farm import GROUPS, Entry, Farm, group_of
from dlgt.protocol.overview import Row

_STYLES = {
    "blocked": "bold yellow",
    "busy": "cyan",
    "idle": "green",
    "asleep": "dim",
    "ended": "dim",
    "failed": "red",
}
_MARKS = {"blocked": "◆", "busy": "●", "idle": "○", "asleep": "·", "ended": " "}
_NOTE_CHARACTERS = 400


def one_line(text: str) -> str:
    return escape(text).replace("\n", " ↵ ").replace("\t", " ")


def _clock(began_at_ms: int | None) -> str:
    if began_at_ms is None:
        return ""
    minutes, seconds = divmod(max(int(time.time() - began_at_ms / 1000), 0), 60)
    return f"{minutes}:{seconds:02}" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}"


def _tokens(count: int) -> str:
    for unit, size in (("G", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= size * 0.99995:
            return f"{count / size:.1f}{unit}"
    return str(count or "")


def _cost(usd: float | None) -> str:
    return "" if not usd else "<$0.01" if usd < 0.005 else f"${usd:.2f}"


def _memory(size: int) -> str:
    if size >= 1000 * 2**20:
        return f"{size / 2**30:.1f} GiB"
    return f"{size / 2**20:.0f} MiB" if size else ""


def _figures(busy: str, tokens: str, cost: str, memory: str) -> str:
    return f"{busy:>6}{tokens:>8}{cost:>9}{memory:>9}  "


def _note(row: Row) -> Text:
    session, note = row.session, Text()
    if row.attached:
        note.append("attached  ", "magenta")
    if session.queued:
        note.append(f"{session.queued} queued  ", "cyan")
    text, style = session.title, ""
    if blocker := session.blocked_on:
        text, style = f"{blocker.kind}: {blocker.summary}", "yellow"
    elif session.error:
        text, style = session.error.message, "red"
    return note.append(one_line(text[:_NOTE_CHARACTERS]), style)


def _fitted(text: Text, width: int) -> Text:
    text.truncate(width, overflow="ellipsis", pad=True)
    return text


def heading(name_width: int) -> Text:
    figures = _figures("BUSY", "TOKENS", "COST", "MEMORY")
    return Text(f" {'SESSION':{name_width}}  {'STATE':12}{'HARNESS':8}{figures}TITLE")


def line(entry: Entry, memory: int, name_width: int) -> Text:
    row, session, group = entry.row, entry.row.session, group_of(entry.row)
    state = "asleep" if session.asleep else str(session.state)
    spent = _tokens(row.tokens), _cost(row.cost_usd), _memory(memory)
    return Text.assemble(
        _fitted(Text.assemble((entry.branch, "dim"), one_line(session.alias)), name_width),
        (f"  {_MARKS[group]} {state:10}", _STYLES.get(state, _STYLES[group])),
        _fitted(Text(one_line(session.harness)), 8),
        _figures(_clock(row.began_at_ms), *spent),
        _note(row),
        style="dim" if group in ("asleep", "ended") else "",
    )


def caption(row: Row | None, home: str) -> Text:
    if row is None:
        return Text()
    cwd = Path(row.session.cwd)
    place = Path("~", cwd.relative_to(home)) if cwd.is_relative_to(home) else cwd
    names = (row.session.alias, row.session.model, str(place))
    named = one_line(" · ".join(filter(None, names)))
    return Text.assemble(f" {named} ", ("(once attached, ctrl+b d comes back) ", "dim"))


def totals(farm: Farm) -> Text:
    rows = farm.rows.values()
    counts = Counter(map(group_of, rows))
    tokens = _tokens(sum(row.tokens for row in rows))
    spent = (
        tokens and f"{tokens} tokens",
        _cost(sum(row.cost_usd or 0 for row in rows)),
        _memory(sum(farm.memory.values())),
    )
    parts = [Text.assemble((" dlgt", "bold"))]
    parts += [Text(f"{counts[g]:,} {g}", _STYLES[g]) for g in GROUPS if counts[g]]
    return Text("   ").join([*parts, Text(" · ".join(filter(None, spent)))])
