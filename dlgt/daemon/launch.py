"""One start of a Session's processes."""

import trio
from attrs import define, field, frozen

from dlgt.harness.interface import Conversation, Worker
from dlgt.protocol.replies import Failure
from dlgt.protocol.requests import Launching


@define(eq=False)
class Launch:
    request: Launching
    executable: str
    resume: Conversation | None
    settled: trio.Event = field(factory=trio.Event)
    failure: Failure | None = None
    code: str = "LAUNCH_FAILED"


@frozen
class Running:
    launch: Launch
    worker: Worker
    tasks: trio.Nursery
