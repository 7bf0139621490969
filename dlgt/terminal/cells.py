"""Text as cells: a string with one character for each column."""

import re
import unicodedata

from wcwidth import wcwidth

from dlgt.terminal.memo import Memo

# Control characters never reach a cell, so two of them are free to serve as markers.
WIDE_TAIL = "\0"  # The right half of a wide character.
MARK = "\1"  # The next character takes no column and belongs to the cell before it.

# Latin, punctuation, arrows, box drawing and braille: most of what a TUI draws.
_MAYBE_NOT_NARROW = re.compile(
    "[^\r\n -~\xa0-\u02ff\u2010-\u2027\u2190-\u22ff\u2500-\u25fc\u2800-\u28ff]"
)
_REGIONAL_INDICATORS = range(0x1F1E6, 0x1F200)
_SKIN_TONES = range(0x1F3FB, 0x1F400)


def is_narrow(text: str) -> bool:
    """Whether `text` is known to need exactly one column for each character."""
    return text.isascii() or not _MAYBE_NOT_NARROW.search(text)


def to_cells(text: str) -> str:
    return text if is_narrow(text) else text.translate(_CELLS)


def _width(code: int) -> int:
    category = unicodedata.category(chr(code))
    if category in ("Zl", "Zp"):  # Whoever reads the row would take these for a line break.
        return -1
    # wcwidth measures these as parts of a cluster; terminals place them one by one.
    if code in _SKIN_TONES:
        return 2
    if code in _REGIONAL_INDICATORS or category == "Mc":
        return 1
    return wcwidth(chr(code))


def _cells(code: int) -> str:
    character = chr(code)
    return {0: MARK + character, 1: character, 2: character + WIDE_TAIL}.get(_width(code), "")


_CELLS = Memo(_cells)
