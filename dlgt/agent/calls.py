"""Calling a provider, and trying again when that may help."""

import contextlib
import random
import ssl
from collections.abc import AsyncIterator, Mapping
from typing import Protocol

import httpx2
import trio
from attrs import evolve, frozen

from dlgt.agent.clients import Client, Clients
from dlgt.agent.entries import Json, Reply
from dlgt.agent.providers import Endpoint, Format
from dlgt.agent.wire.chat import CHAT
from dlgt.agent.wire.exchange import (
    Fault,
    Piece,
    Question,
    Reader,
    Remedy,
    Stop,
    passing_fault,
    provider_fault,
)
from dlgt.agent.wire.messages import MESSAGES
from dlgt.agent.wire.responses import RESPONSES
from dlgt.protocol.replies import Usage
from dlgt.protocol.wire import encode

_WIRES = {Format.MESSAGES: MESSAGES, Format.RESPONSES: RESPONSES, Format.CHAT: CHAT}
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 120
_LISTING_SECONDS = 15


class Watcher(Protocol):
    def before_attempt(self) -> None:
        """May raise, to keep the call from being made."""

    async def show(self, piece: Piece) -> None: ...

    def spend(self, usage: Usage) -> None: ...

    def retrying(self, reason: str) -> None: ...


@frozen
class Answer:
    reply: Reply
    stop: Stop
    reason: str


async def ask(clients: Clients, endpoint: Endpoint, question: Question, watcher: Watcher) -> Answer:
    """The SDKs' own retries would not cover a stream that breaks off, and could not be shown."""
    attempt = 0
    while True:
        watcher.before_attempt()
        try:
            return await _attempt(clients, endpoint, question, watcher)
        except Fault as fault:
            if fault.remedy is not Remedy.RETRY or attempt == question.options.retries:
                raise
            watcher.retrying(fault.failure.message)
            pause = _FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.75, 1)
            pause = pause if fault.retry_after is None else fault.retry_after
        await trio.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
        attempt += 1


async def _attempt(
    clients: Clients, endpoint: Endpoint, question: Question, watcher: Watcher
) -> Answer:
    wire = _WIRES[endpoint.format]
    reader, seconds = wire.reader(), question.options.stall_seconds
    try:
        async with _reach(clients, endpoint) as client:
            with trio.move_on_after(seconds) as stall:
                # As plain JSON, which is several times faster than the SDKs' typed models and
                # keeps fields that they do not know.
                events = await client.api.post(
                    wire.path,
                    content=encode(wire.body(question)),
                    cast_to=object,
                    stream=True,
                    stream_cls=client.sdk.AsyncStream[object],
                )
                async with events:
                    while (event := await anext(events, None)) is not None:
                        if (piece := reader.feed(event)) and piece.text:
                            await watcher.show(piece)
                        stall.relative_deadline = seconds
            if stall.cancelled_caught and not reader.stop:
                raise passing_fault(f"the provider sent nothing for {seconds} s")
            return _answer(reader, question)
    finally:
        watcher.spend(reader.usage)


def _answer(reader: Reader, question: Question) -> Answer:
    if not reader.stop:
        raise passing_fault("the provider's stream ended with no stop reason")
    tokens = reader.usage.input_tokens + reader.usage.output_tokens
    reply = evolve(reader.reply(), provider=question.model.provider.name, tokens=tokens)
    return Answer(reply, reader.stop, reader.reason)


async def list_models(clients: Clients, endpoint: Endpoint) -> list[Json]:
    async with _reach(clients, endpoint) as client:
        with trio.move_on_after(_LISTING_SECONDS):
            listing = await client.api.get(_WIRES[endpoint.format].models_path, cast_to=object)
            return [model | {"id": str(model["id"])} for model in listing["data"]]
        raise passing_fault(f"the provider sent nothing for {_LISTING_SECONDS} s")


@contextlib.asynccontextmanager
async def _reach(clients: Clients, endpoint: Endpoint) -> AsyncIterator[Client]:
    """Whatever the server or the network does wrong in this scope is raised as a Fault."""
    async with clients.lease(endpoint, _WIRES[endpoint.format].sdk) as client:
        try:
            yield client
        except Exception as error:
            fault = _as_fault(error, client)
            if len(endpoint.key) >= 8:  # a server may quote the key that it refuses
                message = fault.failure.message.replace(endpoint.key, "[the key]")
                fault.failure = evolve(fault.failure, message=message)
            raise fault from None


def _as_fault(error: Exception, client: Client) -> Fault:
    sdk = client.sdk
    for ours in (error, error.__cause__):
        if isinstance(ours, Fault):
            return ours
    if isinstance(error, sdk.APIStatusError):
        status = error.status_code if error.status_code >= 300 else None
        return provider_fault(status, error.body, _retry_after(error.response.headers))
    if isinstance(error, sdk.APIConnectionError | httpx2.HTTPError | ssl.SSLError):
        host, cause = httpx2.URL(client.endpoint.base_url).netloc.decode(), error.__cause__ or error
        return passing_fault(f"the connection to {host} failed: {cause or type(cause).__name__}")
    if isinstance(error, sdk.APIError):
        return provider_fault(None, error.body or error.message)
    if isinstance(error, ValueError | LookupError | TypeError | AttributeError | RecursionError):
        return passing_fault(f"the provider's reply is not in its format ({type(error).__name__})")
    raise error


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    return None
