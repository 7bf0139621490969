"""A call of the Python API apart from its I/O, and the types that let two clients share it."""

import contextlib
import functools
import json
import math
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from typing import Any, Concatenate, Protocol, overload

from attrs import frozen

from dlgt.client.connection import follow_is_whole, result_of
from dlgt.client.decoding import Item, decode
from dlgt.client.exceptions import in_its_family
from dlgt.config.launch import expand
from dlgt.config.settings import with_settings
from dlgt.paths import Paths
from dlgt.protocol.errors import DlgtError, invalid
lazy from dlgt.client.asynchronous import AsyncClient
lazy from dlgt.client.blocking import Client

_IN_SECONDS = ("timeout", "startup_timeout", "time_limit", "wait", "since", "older_than")


@frozen
class Call[R]:
    """`kind` is the type of the reply or, if `field` is given, of that field of it."""

    method: str
    kind: type[R]
    options: Mapping[str, Any]
    field: str | None = None

    def params(self, paths: Paths) -> dict[str, Any]:
        given = dict(_on_the_wire(*item) for item in self.options.items() if item[1] is not None)
        return with_settings(self.method, expand(self.method, given, paths), paths.config)

    def read_reply(self, line: bytes) -> R:
        result = result_of(json.loads(line))
        return decode(result[self.field] if self.field else result, self.kind)

    def read_item(self, line: bytes) -> R:
        item = json.loads(line)
        return decode(item if "seq" in item else result_of(item), self.kind)

    def may_end_after(self, last: R | None) -> bool:
        last_type = last.type if isinstance(last, Item) else None
        return self.method == "session.follow" and follow_is_whole(self.options, last_type)


def _on_the_wire(name: str, value: object) -> tuple[str, object]:
    if name not in _IN_SECONDS:
        return name, os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise invalid(f"{name} must be a number of seconds, not {value!r}")
    return f"{name}_ms", math.ceil(value * 1000)


@contextlib.contextmanager
def raising_families() -> Iterator[None]:
    try:
        yield
    except DlgtError as error:
        raise in_its_family(error) from None


class _Method[**P, R](Protocol):
    @overload
    def __get__(self, client: Client, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: AsyncClient, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...


class _Stream[**P, R](Protocol):
    @overload
    def __get__(
        self, client: Client, owner: type
    ) -> Callable[P, contextlib.AbstractContextManager[Iterator[R]]]: ...
    @overload
    def __get__(
        self, client: AsyncClient, owner: type
    ) -> Callable[P, contextlib.AbstractAsyncContextManager[AsyncIterator[R]]]: ...


def method[**P, R](describe: Callable[Concatenate[Any, P], Call[R]]) -> _Method[P, R]:
    """The result itself from a `Client`, and an awaitable of it from an `AsyncClient`."""
    return _handing_to("_perform", describe)  # type: ignore[no-any-return]


def stream[**P, R](describe: Callable[Concatenate[Any, P], Call[R]]) -> _Stream[P, R]:
    """A context manager, of the client's kind, that gives an iterator."""
    return _handing_to("_subscribe", describe)  # type: ignore[no-any-return]


def _handing_to(performer: str, describe: Callable[..., object]) -> Any:
    @functools.wraps(describe)
    def hand_over(client: object, /, *arguments: object, **options: object) -> object:
        return getattr(client, performer)(describe(client, *arguments, **options))

    return hand_over
