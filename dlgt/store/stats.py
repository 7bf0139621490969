"""Totals over the stored executions."""

from sqlite3 import Connection
from typing import Literal

from dlgt.protocol.replies import Stat
from dlgt.store.schema import DAY_MS

_COLUMNS = "runs, completed, duration_ms, input, cached, output, cost, costed"


def totals(db: Connection, by: Literal["profile", "harness", "model"], since_ms: int) -> list[Stat]:
    """Whole days are added up already, so only the first day's executions are read."""
    query = f"""SELECT {by}, {", ".join(f"sum({name})" for name in _COLUMNS.split(", "))} FROM (
        SELECT {by}, {_COLUMNS} FROM totals WHERE day > ?2 AND runs UNION ALL
        SELECT {by}, {_COLUMNS} FROM shares
        WHERE completed_at_ms >= ?1 AND completed_at_ms < (?2 + 1) * {DAY_MS}
    ) GROUP BY {by} ORDER BY {by}"""
    return [
        Stat(
            name=name or None,
            runs=runs,
            completed=completed,
            success_rate=round(completed / runs, 4),
            mean_duration_ms=duration // runs,
            input_tokens=tokens_in,
            cached_input_tokens=cached,
            output_tokens=tokens_out,
            cost_usd=round(cost, 9) if costed else None,
            runs_with_cost=costed,
        )
        for name, runs, completed, duration, tokens_in, cached, tokens_out, cost, costed in (
            db.execute(query, (since_ms, since_ms // DAY_MS))
        )
    ]
