"""The lines of `server.overview`, which only `dlgt top` reads. `seq` is the newest event's."""

from attrs import frozen

from dlgt.protocol.replies import Session


@frozen(kw_only=True)
class Row:
    key: int
    parent_key: int | None
    session: Session
    attached: bool
    began_at_ms: int | None  # of the active execution
    tokens: int
    cost_usd: float | None
    keepers: list[int]  # the pids that all its processes descend from


@frozen
class Rows:
    """The Sessions that have changed; at first, every active one."""

    seq: int
    rows: list[Row]


@frozen
class LiveScreen:
    """Each line is stretches of text, with the SGR sequence that selects their pen."""

    seq: int
    lines: list[list[tuple[str, str]]]
