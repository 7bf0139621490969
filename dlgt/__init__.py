"""A local runtime that turns coding agents into live subagents.

`dlgt.Client`, `dlgt.AsyncClient` and the exceptions load when first used, since the command
imports this package on every call.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dlgt.client.asynchronous import AsyncClient
    from dlgt.client.blocking import Client
    from dlgt.client.exceptions import (
        Blocked,
        Busy,
        Error,
        ExecutionFailed,
        Forbidden,
        InvalidArgument,
        LaunchFailed,
        NotFound,
        SessionUnavailable,
        Timeout,
        Unavailable,
        Unsupported,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'dlgt' has no attribute {name!r}")
        module = {"Client": "blocking", "AsyncClient": "asynchronous"}.get(name, "exceptions")
        return getattr(__import__(f"dlgt.client.{module}", fromlist=[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]


__all__ = [
    "AsyncClient",
    "Blocked",
    "Busy",
    "Client",
    "Error",
    "ExecutionFailed",
    "Forbidden",
    "InvalidArgument",
    "LaunchFailed",
    "NotFound",
    "SessionUnavailable",
    "Timeout",
    "Unavailable",
    "Unsupported",
]
