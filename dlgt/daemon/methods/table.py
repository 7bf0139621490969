"""Every RPC method: its parameters, its reply and its handler."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from attrs import frozen

from dlgt.daemon.lineage import Access
from dlgt.daemon.methods import (
    approvals,
    attach,
    control,
    delegate,
    discover,
    fetch,
    follow,
    overview,
    read,
    records,
    run,
    server,
    wait,
)
from dlgt.protocol import replies, requests


class Style(Enum):
    ANSWER = auto()  # runs to its end, even if the client hangs up
    WAIT = auto()  # may wait for hours, so it is cancelled if the client hangs up
    STREAM = auto()  # yields a reply and then lines, until the client hangs up
    DUPLEX = auto()  # takes over the connection


@frozen
class Method:
    params: type
    reply: Any
    handler: Callable[..., Any]
    style: Style = Style.ANSWER
    access: Access = Access.ANYONE


def _control(params: type, reply: Any, handler: Any, style: Style = Style.ANSWER) -> Method:
    return Method(params, reply, handler, style, Access.ANCESTOR)


METHODS = {
    "session.create": _control(requests.Create, replies.Receipt, delegate.create),
    "session.send": _control(requests.Send, replies.Receipt, delegate.send),
    "session.run": _control(requests.Run, replies.Ran | replies.Receipt, run.run, Style.WAIT),
    "session.fork": _control(requests.Fork, replies.Changed, control.fork),
    "session.restart": _control(requests.Restart, replies.Changed, control.restart),
    "session.fetch": Method(requests.Fetch, replies.Fetched, fetch.fetch, Style.WAIT),
    "session.wait": Method(requests.Wait, replies.Waited, wait.wait, Style.WAIT),
    "session.follow": Method(requests.Follow, replies.Subscribed, follow.follow, Style.STREAM),
    "session.cancel": _control(requests.Cancel, replies.Canceled, control.cancel, Style.WAIT),
    "session.sleep": _control(requests.Read, replies.Changed, control.sleep),
    "session.stop": _control(requests.Stop, replies.Stopped, control.stop),
    "session.read": Method(requests.Read, replies.Shown, read.show),
    "session.list": Method(requests.List, replies.Listed, read.list_sessions),
    "session.remove": _control(requests.Read, replies.Removed, records.remove),
    "session.prune": _control(requests.Prune, replies.Removed, records.prune),
    "turn.list": Method(requests.ListTurns, replies.Turns, records.list_turns),
    "stats.read": Method(requests.ReadStats, replies.Stats, records.read_stats),
    "approval.list": Method(requests.ListApprovals, replies.Approvals, approvals.list_approvals),
    "approval.answer": Method(
        requests.Answer, replies.Answered, approvals.answer, access=Access.OUTSIDER
    ),
    "event.read": Method(requests.ReadEvents, list[replies.Event], follow.read_events),
    "event.subscribe": Method(
        requests.ReadEvents, replies.Subscribed, follow.follow_events, Style.STREAM
    ),
    "scrollback.read": Method(requests.ReadScrollback, replies.Scrollback, read.read_scrollback),
    "transcript.read_raw": Method(requests.ReadRaw, replies.RawOutput, read.read_raw),
    "model.list": _control(
        requests.ListModels, replies.Models | replies.AllModels, discover.list_models
    ),
    "harness.list": Method(requests.ListHarnesses, replies.Harnesses, discover.list_harnesses),
    "session.attach": Method(
        requests.Attach, replies.Shown, attach.attach, Style.DUPLEX, Access.OUTSIDER
    ),
    "server.overview": Method(
        requests.Overview, replies.Subscribed, overview.overview, Style.STREAM
    ),
    "server.read": Method(requests.Nothing, replies.Server, server.describe),
    "server.stop": Method(
        requests.StopServer, replies.Server, server.stop, access=Access.UNGUARDED
    ),
}
