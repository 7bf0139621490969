"""A local runtime that turns coding agents into live subagents.

`dlgt.Client`, `dlgt.AsyncClient` and the exceptions load when first used, since the command
imports this package on every call.
"""

lazy from dlgt.client.asynchronous import AsyncClient
lazy from dlgt.client.blocking import Client
lazy from dlgt.client.exceptions import (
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

__version__ = "0.1.0"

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
