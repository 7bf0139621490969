"""The modes that change no text but matter to a real terminal, and how to undo them.

The client imports this module, so it imports nothing.
"""

BRACKETED_PASTE = 2004
_MOUSE_TRACKING = (1000, 1002, 1003)
_MOUSE_ENCODINGS = (1005, 1006, 1015, 1016)
_APPLICATION_CURSOR, _FOCUS, _ALTERNATE_SCROLL, _COLOUR_SCHEME = 1, 1004, 1007, 2031
_SWITCHES = (
    _APPLICATION_CURSOR,
    *_MOUSE_TRACKING,
    *_MOUSE_ENCODINGS,
    _FOCUS,
    _ALTERNATE_SCROLL,
    BRACKETED_PASTE,
    _COLOUR_SCHEME,
)
MAX_KEYBOARD_DEPTH = 16

_POP_KEYBOARD = "\x1b[<99u"
RESTORE = "".join(
    [
        "\x18",  # The stream may have been cut inside a sequence.
        "\x1b[?2026l",  # Or inside a synchronized frame,
        "\x1b]8;;\x1b\\",  # or inside a link.
        # Dropping the scroll region homes the cursor. Doing it on the alternate screen brings the
        # cursor back, whichever screen was showing. Each screen has its own keyboard stack.
        f"\x1b[?1049h{_POP_KEYBOARD}\x1b[?6l\x1b[r\x1b[?1049l{_POP_KEYBOARD}",
        "\x1b[!p",  # xterm brings origin mode back with the cursor.
        *(f"\x1b[?{mode}l" for mode in _SWITCHES),
        "\x1b>\x1b[>4m",  # Keypad, modifyOtherKeys.
        "\x1b[4l\x1b[?7h\x1b(B\x1b)B\x0f\x1b[m",  # Insert, wrap, character sets, pen.
        "\x1b[0 q\x1b[?25h",  # The cursor's shape and visibility.
    ]
).encode()


class KeyboardStack:
    """One screen's flags under the kitty keyboard protocol."""

    def __init__(self) -> None:
        self._flags = [0]

    def push(self, flags: int) -> None:
        self._flags.append(flags)
        del self._flags[: -MAX_KEYBOARD_DEPTH - 1]

    def pop(self, count: int) -> None:
        self._flags = self._flags[:-count] or [0]

    def change(self, flags: int, how: int) -> None:
        current = self._flags[-1]
        self._flags[-1] = {1: flags, 2: current | flags, 3: current & ~flags}.get(how, current)

    def replay(self) -> str:
        base, *pushed = self._flags
        return (f"\x1b[={base}u" if base else "") + "".join(f"\x1b[>{flags}u" for flags in pushed)


class Modes:
    """What the program has switched on, to be switched on again in a terminal that attaches."""

    def __init__(self) -> None:
        # Ordered, because the mouse encoding that was chosen last wins.
        self._switched_on: list[int] = []
        self.application_keypad = False
        self.modify_other_keys = 0
        self.cursor_visible = True
        self.cursor_shape = 0

    def switch(self, mode: int, on: bool) -> None:
        if mode not in _SWITCHES:
            return
        replaced = _MOUSE_TRACKING if mode in _MOUSE_TRACKING else (mode,)
        self._switched_on = [other for other in self._switched_on if other not in replaced]
        if on:
            self._switched_on.append(mode)

    def replay(self) -> str:
        """The sequences that bring a terminal here from `RESTORE`."""
        sequences = [f"\x1b[?{mode}h" for mode in self._switched_on]
        if self.application_keypad:
            sequences.append("\x1b=")
        if self.modify_other_keys:
            sequences.append(f"\x1b[>4;{self.modify_other_keys}m")
        if self.cursor_shape:
            sequences.append(f"\x1b[{self.cursor_shape} q")
        if not self.cursor_visible:
            sequences.append("\x1b[?25l")
        return "".join(sequences)
