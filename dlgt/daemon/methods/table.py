"""Every RPC method: its parameters, its reply and its handler."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from attrs import frozen

from dlgt.daemon.methods import attach, control, delegate, discover, fetch, read, run, server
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


METHODS = {
    "session.create": Method(requests.Create, replies.Receipt, delegate.create),
    "session.send": Method(requests.Send, replies.Receipt, delegate.send),
    "session.run": Method(requests.Run, replies.Ran | replies.Receipt, run.run, Style.WAIT),
    "session.restart": Method(requests.Restart, replies.Restarted, control.restart),
    "session.fetch": Method(requests.Fetch, replies.Fetched, fetch.fetch, Style.WAIT),
    "session.cancel": Method(requests.Cancel, replies.Canceled, control.cancel, Style.WAIT),
    "session.stop": Method(requests.Stop, replies.Stopped, control.stop),
    "session.read": Method(requests.Read, replies.Shown, read.show),
    "session.list": Method(requests.List, replies.Listed, read.list_sessions),
    "event.read": Method(requests.ReadEvents, list[replies.Event], read.read_events),
    "event.subscribe": Method(
        requests.ReadEvents, replies.Subscribed, read.follow_events, Style.STREAM
    ),
    "scrollback.read": Method(requests.ReadScrollback, replies.Scrollback, read.read_scrollback),
    "transcript.read_raw": Method(requests.ReadRaw, replies.RawOutput, read.read_raw),
    "model.list": Method(
        requests.ListModels, replies.Models | replies.AllModels, discover.list_models
    ),
    "harness.list": Method(requests.ListHarnesses, replies.Harnesses, discover.list_harnesses),
    "session.attach": Method(requests.Attach, replies.Shown, attach.attach, Style.DUPLEX),
    "server.read": Method(requests.Nothing, replies.Server, server.describe),
    "server.stop": Method(requests.Nothing, replies.Server, server.stop),
}
