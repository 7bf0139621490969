"""What can happen to a Session: callers' commands, and its Harness's signals."""

from attrs import field, frozen

from dlgt.protocol.replies import Blocker, Failure, Origin, Status, TextSource, Usage


@frozen
class Submit:
    prompt: str = field(repr=False)


@frozen
class Withdraw:
    """A prompt that was accepted will not run. It still gets an execution_seq and a result."""

    status: Status
    error: Failure


@frozen
class Cancel:
    # With this, the execution ends as failed, whatever the provider then says.
    breach: Failure | None = None


@frozen
class Stop:
    force: bool = False


@frozen
class Restart:
    pass


@frozen
class Ready:
    """The Harness has started and can take a prompt."""


@frozen
class Submitted:
    """The provider has taken the prompt that was delivered."""


@frozen
class Began:
    """A turn has begun that dlgt did not ask for."""

    origin: Origin


@frozen
class Blocked:
    blocker: Blocker


@frozen
class Resumed:
    pass


@frozen
class Retrying:
    reason: str


@frozen
class Finished:
    """The provider's word on how a turn ended. More may follow; the last one counts."""

    status: Status
    text: str = ""
    source: TextSource = TextSource.MISSING
    error: Failure | None = None


@frozen
class Quiescent:
    """The provider has nothing left to do for this execution."""

    usage: Usage | None = None


@frozen
class Exited:
    """Every process of the launch is gone. `failure` says why, if nobody asked for that."""

    failure: Failure | None = None


Command = Submit | Withdraw | Cancel | Stop | Restart
Signal = Ready | Submitted | Began | Blocked | Resumed | Retrying | Finished | Quiescent | Exited
Input = Command | Signal
