"""What the sequences that set and reset modes do."""

from dlgt.terminal.modes import BRACKETED_PASTE
from dlgt.terminal.notices import PasteEnabled
from dlgt.terminal.screen import Screen

_INSERT = 4
_COLUMNS, _ORIGIN, _WRAP, _CURSOR = 3, 6, 7, 25
_ALTERNATE_WITH_CURSOR = 1049
_ALTERNATE = (47, 1047, _ALTERNATE_WITH_CURSOR)
_OTHER_KEYS = 4


def switch_modes(screen: Screen, on: bool, *modes: int) -> None:
    if _INSERT in modes:
        screen.insert = on


def switch_private_modes(screen: Screen, on: bool, *modes: int) -> PasteEnabled | None:
    for mode in modes:
        if mode == _CURSOR:
            screen.modes.cursor_visible = on
        elif mode in _ALTERNATE:
            change = screen.enter_alternate if on else screen.leave_alternate
            change(mode == _ALTERNATE_WITH_CURSOR)
        elif mode == _WRAP:
            screen.wrap = on
        elif mode == _ORIGIN:
            screen.origin = on
            screen.cursor_position(1, 1)
        elif mode == _COLUMNS:
            screen.cursor_position(1, 1)
            screen.erase_in_display(2)
        else:
            screen.modes.switch(mode, on)
    return PasteEnabled() if on and BRACKETED_PASTE in modes else None


def application_keypad(screen: Screen) -> None:
    screen.modes.application_keypad = True


def numeric_keypad(screen: Screen) -> None:
    screen.modes.application_keypad = False


def set_cursor_shape(screen: Screen, shape: int) -> None:
    screen.modes.cursor_shape = shape


def modify_keys(screen: Screen, resource: int, level: int = 0) -> None:
    # With no resource named, all of them are reset.
    if resource == _OTHER_KEYS or resource == level == 0:
        screen.modes.modify_other_keys = level


def push_keyboard(screen: Screen, flags: int) -> None:
    screen.keyboard.push(flags)


def pop_keyboard(screen: Screen, count: int) -> None:
    screen.keyboard.pop(count)


def change_keyboard(screen: Screen, flags: int, how: int) -> None:
    screen.keyboard.change(flags, how)
