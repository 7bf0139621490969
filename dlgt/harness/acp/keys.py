"""A person's keys, as edits to a line."""

import codecs
import re
from collections.abc import Iterator
from enum import Enum, auto

from dlgt.protocol.limits import MAX_PROMPT_CHARACTERS

_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(r"(?s)\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[ -~]|\r\n|[^\x00-\x1f\x7f-\x9f]+|.")
_UNFINISHED = re.compile(r"\x1b\[[0-?]{0,16}\Z")


class Key(Enum):
    ENTER = auto()
    ESCAPE = auto()


class LineEditor:
    """Typing, pasting, Backspace, Ctrl-W and Ctrl-U. The cursor stays at the end."""

    def __init__(self) -> None:
        self.text = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        self._unfinished = ""
        self._is_pasting = False

    def feed(self, data: bytes) -> Iterator[Key]:
        typed = self._unfinished + self._decoder.decode(data)
        cut = _UNFINISHED.search(typed)
        end = cut.start() if cut else len(typed)
        self._unfinished = typed[end:]
        for key in _KEY.findall(typed[:end]):
            if key in (_PASTE_START, _PASTE_END):
                self._is_pasting = key == _PASTE_START
            elif key in ("\r", "\n", "\r\n"):
                if self._is_pasting:
                    self._insert("\n")
                else:
                    yield Key.ENTER
            elif key == "\t" or not (key[0] < " " or "\x7f" <= key[0] <= "\x9f"):
                self._insert(key)
            elif not self._is_pasting:
                yield from self._control(key)
        # Outside a paste, an ESC at the end of a read is the key itself.
        if self._is_pasting and typed.endswith("\x1b"):
            self._unfinished = "\x1b"

    def _insert(self, text: str) -> None:
        self.text = (self.text + text)[:MAX_PROMPT_CHARACTERS]

    def _control(self, key: str) -> Iterator[Key]:
        match key:
            case "\x1b" | "\x03":
                yield Key.ESCAPE
            case "\x7f" | "\b":
                self.text = self.text[:-1]
            case "\x15":
                self.text = ""
            case "\x17":
                self.text = self.text.rstrip().removesuffix("".join(self.text.split()[-1:]))
