"""From `PROVIDER/MODEL` and a launch environment to the server that is called."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit
lazy from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from attrs import field, frozen

from dlgt.protocol.errors import DlgtError, invalid, nearest
from dlgt.protocol.wire import structure

MODEL_VARIABLE = "DLGT_API_MODEL"
_LEVELS = ("low", "medium", "high", "xhigh", "max")
_OPENAI_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_OTHER_KEY_VARIABLES = ("OPENAI_ADMIN_KEY",)


class Format(StrEnum):
    MESSAGES = "messages"
    RESPONSES = "responses"
    CHAT = "chat"


@frozen
class Provider:
    name: str
    format: Format
    base_url: str
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""
    efforts: tuple[str, ...] = ("none", "minimal", *_LEVELS)
    context_tokens: int = 200_000


_VENDORS = (
    Provider(
        "anthropic",
        Format.MESSAGES,
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        _LEVELS,
    ),
    Provider(
        "openai",
        Format.RESPONSES,
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
    ),
)


@frozen
class _Table:
    base_url: str
    api_key_env: str | None = None
    context_tokens: int = 32_768


@frozen
class Endpoint:
    """All that a connection depends on, so Sessions with equal ones can share connections."""

    format: Format
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    headers: tuple[tuple[str, str], ...]
    proxy: str | None = field(repr=False)
    certificates: str | None


@frozen
class Model:
    provider: Provider
    name: str
    effort: str | None


def read_providers(tables: Mapping[str, Any]) -> dict[str, Provider]:
    """The vendors, and the config's `[providers.NAME]`."""
    providers = {vendor.name: vendor for vendor in _VENDORS}
    if not isinstance(tables, Mapping):
        raise invalid("providers must be a table")
    for name, fields in tables.items():
        where = f"providers.{name[:80]}"
        if name in providers or not name or "/" in name:
            raise invalid(f"{where} needs another name: not a built-in one, and without a slash")
        try:
            table = structure(fields, _Table)
        except DlgtError as problem:
            raise invalid(f"{where}: {problem.message}") from None
        _check_url(table.base_url, f"{where}.base_url")
        if table.context_tokens < 1024:
            raise invalid(f"{where}.context_tokens must be at least 1024")
        keys = (table.api_key_env,) if table.api_key_env else ()
        providers[name] = Provider(
            name, Format.CHAT, table.base_url, keys, context_tokens=table.context_tokens
        )
    return providers


def choose_model(providers: Mapping[str, Provider], model: str, effort: str | None) -> Model:
    prefix, _, name = model.partition("/")
    if not name:
        raise invalid(f"model {model[:80]!r} is not PROVIDER/MODEL")
    if prefix not in providers:
        raise invalid(
            f"unknown provider {prefix[:80]!r}{nearest(prefix[:80], list(providers))}",
            hint="add a Chat Completions server to the config as [providers.NAME]",
        )
    provider = providers[prefix]
    if effort and effort not in provider.efforts:
        efforts = ", ".join(provider.efforts)
        raise invalid(f"{prefix} has no effort {effort[:80]!r}; expected one of: {efforts}")
    return Model(provider, name, effort)


def has_key(provider: Provider, environment: Mapping[str, str]) -> bool:
    """Whether it has the key that it needs, if it needs one."""
    return not provider.key_variables or bool(_key(provider, environment))


def _key(provider: Provider, environment: Mapping[str, str]) -> str:
    keys = (environment.get(name, "").strip() for name in provider.key_variables)
    return next(filter(None, keys), "")


def find_endpoint(provider: Provider, environment: Mapping[str, str]) -> Endpoint:
    if not has_key(provider, environment):
        message = f"{provider.key_variables[0]} is not set in the launch environment"
        raise DlgtError("LAUNCH_FAILED", message, hint=f"set it to your key for {provider.name}")
    if not ((key := _key(provider, environment)).isascii() and key.isprintable()):
        raise invalid(f"the key for {provider.name} has a character that a header cannot carry")
    if url := environment.get(provider.url_variable):
        _check_url(url, provider.url_variable)
    url = url or provider.base_url
    headers = _OPENAI_HEADERS.items() if provider.format is Format.RESPONSES else ()
    return Endpoint(
        provider.format,
        url,
        key,
        tuple((header, environment[name]) for name, header in headers if environment.get(name)),
        _proxy(url, environment),
        environment.get("SSL_CERT_FILE") or None,
    )


def key_variables(providers: Mapping[str, Provider]) -> set[str]:
    names = {name for provider in providers.values() for name in provider.key_variables}
    return names.union(_OTHER_KEY_VARIABLES)


def needed_variables(
    providers: Mapping[str, Provider], environment: Mapping[str, str]
) -> dict[str, str]:
    """The part of a launch environment that the worker reads. It is given no more."""
    names = {"HOME", "SSL_CERT_FILE", *_OPENAI_HEADERS, *key_variables(providers)}
    names.update(provider.url_variable for provider in providers.values())
    names.update(_PROXY_VARIABLES, map(str.upper, _PROXY_VARIABLES))
    return {name: environment[name] for name in names if name in environment}


def _check_url(url: str, name: str) -> None:
    """Never quotes it: it may hold a password."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    except ValueError:
        pass
    raise invalid(f"{name} is not an http or https URL")


def _proxy(url: str, environment: Mapping[str, str]) -> str | None:
    """The HTTP client would look in the worker's environment, which is no Session's."""

    def variable(name: str) -> str:
        return environment.get(name) or environment.get(name.upper(), "")

    parts = urlsplit(url)
    if not (proxy := variable(f"{parts.scheme}_proxy") or variable("all_proxy")):
        return None
    if proxy_bypass_environment(parts.netloc.rpartition("@")[2], {"no": variable("no_proxy")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
