"""The vendors' SDK clients: loaded on first use, and shared by Sessions with equal endpoints."""

import contextlib
import functools
import importlib
import ssl
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any

import httpx2
import trio
from attrs import define

from dlgt.agent.providers import Endpoint
from dlgt.agent.wire.exchange import Fault
from dlgt.protocol.replies import Cause, Failure

MAX_CALLS = 4096
MAX_RESPONSE_BYTES = 64 * 1024 * 1024
# A connection pool looks at all of its connections for each request, so many small ones are faster.
_CALLS_PER_CLIENT = 32
_IDLE_CLIENTS = 8
_CONNECT_SECONDS = 30


@define(eq=False)
class Client:
    endpoint: Endpoint
    sdk: ModuleType
    api: Any
    calls: int = 0


class Clients:
    def __init__(self, max_calls: int = MAX_CALLS) -> None:
        self._clients: list[Client] = []
        self._sdks: dict[str, ModuleType] = {}
        self._loading = trio.Lock()
        self._calls = trio.Semaphore(max_calls)

    @contextlib.asynccontextmanager
    async def lease(self, endpoint: Endpoint, sdk_name: str) -> AsyncIterator[Client]:
        sdk = self._sdks.get(sdk_name) or await self._load(sdk_name)
        async with self._calls:
            fitting = (c for c in self._clients if c.calls < _CALLS_PER_CLIENT)
            if not (client := next((c for c in fitting if c.endpoint == endpoint), None)):
                self._clients.append(client := Client(endpoint, sdk, _connect(endpoint, sdk)))
            client.calls += 1
            try:
                yield client
            finally:
                client.calls -= 1
                if not client.calls:
                    await self._close_spare()

    async def _load(self, name: str) -> ModuleType:
        """It takes a second, which other Sessions should not have to wait."""
        async with self._loading:
            if name not in self._sdks:
                self._sdks[name] = await trio.to_thread.run_sync(importlib.import_module, name)
        return self._sdks[name]

    async def _close_spare(self) -> None:
        idle = [client for client in self._clients if not client.calls]
        if len(idle) > _IDLE_CLIENTS:
            self._clients.remove(idle[0])
            with trio.CancelScope(shield=True):
                await idle[0].api.close()


@functools.lru_cache(maxsize=8)
def _tls(certificates: str | None) -> ssl.SSLContext:
    if certificates:
        return ssl.create_default_context(cafile=certificates)
    return httpx2.create_ssl_context(trust_env=False)


def _connect(endpoint: Endpoint, sdk: ModuleType) -> Any:
    try:
        http = httpx2.AsyncClient(
            verify=_tls(endpoint.certificates),
            proxy=endpoint.proxy,
            trust_env=False,
            event_hooks={"response": [_bound]},
        )
    except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
        what = "SSL_CERT_FILE" if isinstance(error, OSError) else "the proxy variable"
        message = f"{what} cannot be used ({type(error).__name__})"
        raise Fault(Failure(Cause.PROVIDER_ERROR, message)) from None
    return (sdk.AsyncAnthropic if sdk.__name__ == "anthropic" else sdk.AsyncOpenAI)(
        api_key=endpoint.key or "none",  # the SDK insists, and a local server ignores it
        base_url=endpoint.base_url,
        # Uncompressed, so that the bound on a response is a bound on memory.
        default_headers={"Accept-Encoding": "identity", **dict(endpoint.headers)},
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        http_client=http,
    )


async def _bound(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Bounded(response.stream)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        received = 0
        async for chunk in self._stream:
            if (received := received + len(chunk)) > MAX_RESPONSE_BYTES:
                message = f"the response is longer than {MAX_RESPONSE_BYTES // 2**20} MiB"
                raise Fault(Failure(Cause.OUTPUT_LIMIT, message))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
