"""An exception for each family of error codes."""

from typing import Any, ClassVar

from dlgt.client.decoding import decode
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Awaited, Result, Session


class Error(DlgtError):
    """Any refusal or failure. `code` is the exact one, and `context` has every further field.

    An attribute that the error does not tell of is None, or empty.
    """

    codes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, code: str, message: str, **context: Any) -> None:
        super().__init__(code, message, **context)
        session, result = context.get("session"), context.get("result")
        self.hint: str | None = context.get("hint")
        self.session_id: str | None = context.get("session_id")
        self.session = decode(session, Session) if session else None
        self.result = decode(result, Result) if result else None
        self.results = decode(context.get("results", []), list[Awaited])
        self.pending: list[str] = context.get("pending", [])

    def __str__(self) -> str:
        return f"{self.code}: {self.message}" + (f" ({self.hint})" if self.hint else "")

    def __reduce__(self) -> tuple[Any, ...]:
        """So that it can come back from a process pool."""
        return type(self), (self.code, self.message), self.__dict__


class InvalidArgument(Error):
    """The call, or the config file, is wrong."""

    codes = ("INVALID_ARGUMENT", "ALIAS_IN_USE", "CURSOR_INVALID", "CURSOR_EXPIRED")


class NotFound(Error):
    """There is no such Session, Profile, request or result."""

    codes = ("NOT_FOUND", "NO_RESULT")


class Busy(Error):
    """The Session can take that later."""

    codes = ("SESSION_BUSY", "QUEUE_FULL")


class Blocked(Error):
    """The Session waits for an answer; `approvals` says to what."""

    codes = ("SESSION_BLOCKED",)


class SessionUnavailable(Error):
    """The Session is not running, or a person is attached to it."""

    codes = ("SESSION_UNAVAILABLE", "SESSION_NOT_RUNNING", "SESSION_ATTACHED")


class Timeout(Error):
    """The wait ran out, and what was waited for goes on."""

    codes = ("WAIT_TIMEOUT", "CANCEL_TIMEOUT")


class ExecutionFailed(Error):
    """An execution ended other than as `completed`; see `result`, or `results` after `wait`."""

    codes = ("EXECUTION_FAILED",)


class LaunchFailed(Error):
    """The Harness did not start."""

    codes = ("LAUNCH_FAILED",)


class Unsupported(Error):
    """The Harness cannot do that."""

    codes = ("UNSUPPORTED",)


class Forbidden(Error):
    """A worker's rights, or a limit, do not allow that."""

    codes = ("FORBIDDEN", "DEPTH_EXCEEDED", "BUDGET_EXCEEDED")


class Unavailable(Error):
    """The daemon or its store cannot be used. A retry with the same request id is safe."""

    codes = ("RPC_UNAVAILABLE", "STORE_UNAVAILABLE")


_FAMILIES = {code: family for family in Error.__subclasses__() for code in family.codes}


def in_its_family(error: DlgtError) -> Error:
    return _FAMILIES.get(error.code, Error)(error.code, error.message, **error.context)
