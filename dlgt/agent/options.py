"""The Harness options of an `api` Session."""

from collections.abc import Callable, Iterable
from typing import Any

import attrs
from attrs import field, frozen

from dlgt.protocol.errors import invalid, nearest

TOOLS = ("shell", "read", "write", "edit", "wait", "history", "note")


def _option(default: object, parse: Callable[[str], object]) -> Any:
    return field(default=default, metadata={"parse": parse})


def _number(default: int | None, low: int, high: int) -> Any:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 12 and low <= int(text) <= high):
            raise ValueError(f"must be a whole number from {low} to {high}")
        return int(text)

    return _option(default, parse)


def _choice(*choices: str) -> Any:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"must be one of: {', '.join(choices)}")
        return text

    return _option(choices[0], parse)


def _tools(text: str) -> tuple[str, ...]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in TOOLS:
            raise ValueError(f"has no tool {name[:80]!r}{nearest(name[:80], list(TOOLS))}")
    return tuple(name for name in TOOLS if name in names)


@frozen(kw_only=True)
class Options:
    tools: tuple[str, ...] = _option(TOOLS, lambda text: () if text == "none" else _tools(text))
    approve: tuple[str, ...] = _option(("shell", "write", "edit"), _tools)
    judge: str | None = _option(None, str)
    judge_note: str | None = _option(None, str)
    max_output_tokens: int | None = _number(None, 16, 1_000_000)
    tool_output_bytes: int = _number(30_000, 256, 1_000_000)
    background_after_seconds: int = _number(60, 0, 86_400)
    thinking: str = _choice("auto", "on", "off")
    cache: str = _choice("5m", "1h", "off")
    context_tokens: int | None = _number(None, 1024, 4_000_000)
    compact_at_percent: int = _number(80, 10, 95)
    compact_keep_percent: int = _number(20, 0, 50)
    retries: int = _number(4, 0, 100)
    stall_seconds: int = _number(600, 1, 86_400)


def parse_options(assignments: Iterable[str]) -> Options:
    """Read `KEY=VALUE` options. The last of a key counts, so a flag overrides a Profile."""
    known = attrs.fields_dict(Options)
    chosen: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if (name := key.replace("-", "_")) not in known:
            raise invalid(f"unknown Harness option {key[:80]!r}{nearest(name[:80], list(known))}")
        if not equals:
            raise invalid(f"the Harness option {name} needs a value: {name}=VALUE")
        try:
            chosen[name] = known[name].metadata["parse"](text)
        except ValueError as problem:
            raise invalid(f"the Harness option {name} {problem}") from None
    options = Options(**chosen)
    if options.compact_keep_percent >= options.compact_at_percent:
        raise invalid("compact_keep_percent must be less than compact_at_percent")
    return options
