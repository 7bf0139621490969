"""The queries that get an answer, and the reports that are passed on."""

from dlgt.terminal.notices import Notice, Reply, StatusReport
from dlgt.terminal.screen import Screen

_STATUS = "7501"
# XTVERSION, the kitty keyboard query and DECRQM stay unanswered: given answers, Claude Code
# 2.1.358 changes how it expects keys to be encoded.
_OSC_ANSWERS = {
    _STATUS: "?",
    "10": "rgb:ffff/ffff/ffff",
    "11": "rgb:0000/0000/0000",
}


def device_attributes(_: Screen, request: int) -> Reply | None:
    return Reply(b"\x1b[?62;22c") if request == 0 else None


def device_status(screen: Screen, request: int) -> Reply | None:
    if request == 5:
        return Reply(b"\x1b[0n")
    if request == 6:
        y = max(screen.y - screen.top, 0) if screen.origin else screen.y
        return Reply(b"\x1b[%d;%dR" % (y + 1, min(screen.x + 1, screen.cols)))
    return None


def operating_system_command(_: Screen, command: str) -> Notice | None:
    code, _separator, argument = command.partition(";")
    if argument == "?" and code in _OSC_ANSWERS:
        return Reply(f"\x1b]{code};{_OSC_ANSWERS[code]}\x1b\\".encode())
    if code == _STATUS:
        pairs = (pair.partition("=") for pair in argument.split(":"))
        return StatusReport({key: value for key, equals, value in pairs if equals})
    return None
