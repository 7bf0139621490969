"""Totals over the stored executions."""

from sqlite3 import Connection

from dlgt.protocol.replies import Stat

# Adding up by Session first reads each snapshot once, and not once for every execution.
_QUERY = """
SELECT json_extract(snapshot, '$.' || ?) AS name, sum(runs), sum(completed), sum(duration),
    coalesce(sum(input), 0), coalesce(sum(cached), 0), coalesce(sum(output), 0), sum(cost),
    sum(costed)
FROM (
    SELECT session, count(*) AS runs, sum(status = 'completed') AS completed,
        sum(completed_at_ms - started_at_ms) AS duration, sum(input_tokens) AS input,
        sum(cached_input_tokens) AS cached, sum(output_tokens) AS output, sum(cost_usd) AS cost,
        count(cost_usd) AS costed
    FROM turns WHERE completed_at_ms >= ? GROUP BY session
) JOIN sessions ON key = session GROUP BY name ORDER BY name
"""


def totals(db: Connection, by: str, since_ms: int) -> list[Stat]:
    return [
        Stat(
            name=name,
            runs=runs,
            completed=completed,
            success_rate=round(completed / runs, 4),
            mean_duration_ms=duration // runs,
            input_tokens=tokens_in,
            cached_input_tokens=cached,
            output_tokens=tokens_out,
            cost_usd=None if cost is None else round(cost, 9),
            runs_with_cost=costed,
        )
        for name, runs, completed, duration, tokens_in, cached, tokens_out, cost, costed in (
            db.execute(_QUERY, (by, since_ms))
        )
    ]
