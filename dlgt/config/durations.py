"""Durations, as the command line and the config file spell them."""

DURATION = "a duration such as 500ms, 30s, 15m, 2h or 7d"
_UNIT_MS = {"ms": 1, "": 1000, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
_MAX_DIGITS = 15


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS


def parse_duration(text: str) -> int | None:
    """In milliseconds, or None if it is not one."""
    digits = text.rstrip("mshd")
    unit = _UNIT_MS.get(text[len(digits) :])
    return int(digits) * unit if unit and is_number(digits) else None
