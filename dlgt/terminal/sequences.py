"""Turning a token into the call that carries it out.

pyte's parser takes one character at a time, and a TUI sends the same few hundred sequences over and
over. So each is parsed once, and the resulting call is remembered for all Sessions.
"""

import re
from collections.abc import Callable
from itertools import chain, repeat
from typing import Any, ClassVar

import pyte

from dlgt.terminal import queries, switches
from dlgt.terminal.framing import ESC, MAX_SEQUENCE, MAX_STRING, untangle
from dlgt.terminal.memo import Memo
from dlgt.terminal.notices import Notice
from dlgt.terminal.pen import sgr_masks
from dlgt.terminal.screen import Screen

# A function, and the arguments that follow the screen.
Action = tuple[Callable[..., Notice | None], tuple[Any, ...]]

_MAX_REMEMBERED_TOKEN = 64
_CSI = re.compile(r"\x1b\[([<=>?]?)([0-9:;]*)([ -/]*)([@-~])")
_ESCAPE = re.compile(r"\x1b(?:[()#][0-~]|[0-Z\\^-~])")

# Each event's function, with the default of each parameter that it takes. An event is named by
# pyte, or by its prefix, intermediates and final character if pyte would confuse it with another.
_EVENTS: dict[str, Action] = {
    "alignment_display": (Screen.alignment_display, ()),
    "application_keypad": (switches.application_keypad, ()),
    "back_tab": (Screen.back_tab, (1,)),
    "backspace": (Screen.backspace, ()),
    "carriage_return": (Screen.carriage_return, ()),
    "clear_tab_stop": (Screen.clear_tab_stop, (0,)),
    "cursor_back": (Screen.cursor_back, (1,)),
    "cursor_down": (Screen.cursor_down, (1,)),
    "cursor_down1": (Screen.cursor_down1, (1,)),
    "cursor_forward": (Screen.cursor_forward, (1,)),
    "cursor_position": (Screen.cursor_position, (1, 1)),
    "cursor_to_column": (Screen.cursor_to_column, (1,)),
    "cursor_to_line": (Screen.cursor_to_line, (1,)),
    "cursor_up": (Screen.cursor_up, (1,)),
    "cursor_up1": (Screen.cursor_up1, (1,)),
    "define_charset": (Screen.define_charset, ("B", "(")),
    "delete_characters": (Screen.delete_characters, (1,)),
    "delete_lines": (Screen.delete_lines, (1,)),
    "erase_characters": (Screen.erase_characters, (1,)),
    "erase_in_display": (Screen.erase_in_display, (0,)),
    "erase_in_line": (Screen.erase_in_line, (0,)),
    "index": (Screen.linefeed, ()),
    "insert_characters": (Screen.insert_characters, (1,)),
    "insert_lines": (Screen.insert_lines, (1,)),
    "linefeed": (Screen.linefeed, ()),
    "next_line": (Screen.next_line, ()),
    "numeric_keypad": (switches.numeric_keypad, ()),
    "repeat_character": (Screen.repeat_character, (1,)),
    "report_device_attributes": (queries.device_attributes, (0,)),
    "report_device_status": (queries.device_status, (0,)),
    "reset": (Screen.reset, ()),
    "restore_cursor": (Screen.restore_cursor, ()),
    "reverse_index": (Screen.reverse_index, ()),
    "save_cursor": (Screen.save_cursor, ()),
    "scroll_down": (Screen.scroll_down, (1,)),
    "scroll_up": (Screen.scroll_up, (1,)),
    "set_margins": (Screen.set_margins, (1, 0)),
    "set_tab_stop": (Screen.set_tab_stop, ()),
    "shift_in": (Screen.shift_in, ()),
    "shift_out": (Screen.shift_out, ()),
    "tab": (Screen.tab, ()),
    " q": (switches.set_cursor_shape, (0,)),
    ">m": (switches.modify_keys, (0, 0)),
    ">n": (switches.modify_keys, (0,)),
    ">u": (switches.push_keyboard, (0,)),
    "<u": (switches.pop_keyboard, (1,)),
    "=u": (switches.change_keyboard, (0, 1)),
}
# These take any number of parameters, after the argument given here.
_MODE_EVENTS: dict[str, Action] = {
    "set_mode": (switches.switch_modes, (True,)),
    "reset_mode": (switches.switch_modes, (False,)),
    "?h": (switches.switch_private_modes, (True,)),
    "?l": (switches.switch_private_modes, (False,)),
}


class _Stream(pyte.Stream):
    """pyte's tables, with what they lack or have wrong (NEL, HPA)."""

    escape: ClassVar = pyte.Stream.escape | {  # type: ignore[misc]
        "E": "next_line",
        "=": "application_keypad",
        ">": "numeric_keypad",
    }
    csi: ClassVar = pyte.Stream.csi | {  # type: ignore[misc]
        "S": "scroll_up",
        "T": "scroll_down",
        "Z": "back_tab",
        "`": "cursor_to_column",
        "b": "repeat_character",
        "s": "save_cursor",
        "u": "restore_cursor",
    }


class _Parser:
    """Stands in for pyte's screen, and notes the event instead of acting on it."""

    def __init__(self) -> None:
        self._stream = _Stream(self)  # type: ignore[arg-type]
        self._stream.use_utf8 = False  # Or pyte drops the choice of character set.

    def parse(self, sequence: str) -> tuple[str, tuple[Any, ...]]:
        self._heard: tuple[str, tuple[Any, ...]] = ("", ())
        self._stream.feed(sequence)
        return self._heard

    def __getattr__(self, event: str) -> Callable[..., None]:
        def hear(*parameters: Any, **named: Any) -> None:
            self._heard = (event, (*parameters, *named.values()))

        return hear


def _perform(screen: Screen, *actions: Action) -> Notice | None:
    """Carry out `actions`, of which only the last may have a notice."""
    notice = None
    for function, arguments in actions:
        notice = function(screen, *arguments)
    return notice


_NOTHING: Action = (_perform, ())
_parse = _Parser().parse


def _compile(token: str) -> Action:
    if token.startswith("\r\n"):
        return (Screen.draw_lines, (token[2:],)) if token[2:] else (Screen.next_line, ())
    if not token.startswith(ESC):
        return _bind(*_parse(token)) if token in _Stream.basic else _NOTHING
    strays, sequence = untangle(token)
    action = _compile_sequence(sequence)
    if controls := [ACTIONS[stray] for stray in strays if stray in _Stream.basic]:
        return _perform, (*controls, action)
    return action


def _compile_sequence(sequence: str) -> Action:
    if sequence.startswith("\x1b]"):
        command = sequence.removesuffix("\a")
        if len(command) < MAX_STRING:
            return queries.operating_system_command, (command[2:],)
    elif len(sequence) <= MAX_SEQUENCE:
        if csi := _CSI.fullmatch(sequence):
            return _compile_csi(*csi.groups())
        if _ESCAPE.fullmatch(sequence):
            return _bind(*_parse(sequence))
    return _NOTHING


def _compile_csi(prefix: str, parameters: str, intermediates: str, final: str) -> Action:
    name = prefix + intermediates + final
    if name == "m":
        return Screen.change_pen, sgr_masks(parameters)
    if ":" in parameters:
        return _NOTHING
    event, numbers = _parse(f"\x1b[{parameters}{final}")
    return _bind(event if name == final else name, numbers)


def _bind(event: str, parameters: tuple[Any, ...]) -> Action:
    if event in _MODE_EVENTS:
        function, arguments = _MODE_EVENTS[event]
        return function, arguments + parameters
    function, defaults = _EVENTS.get(event, _NOTHING)
    pairs = zip(chain(parameters, repeat(0)), defaults, strict=False)
    return function, tuple(given or default for given, default in pairs)


ACTIONS: Memo[str, Action] = Memo(_compile, lambda token: len(token) <= _MAX_REMEMBERED_TOKEN)
