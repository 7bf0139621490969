"""Cutting a byte stream into text and whole control functions.

pyte's parser knows no DCS or APC, and buffers an unterminated sequence without limit. So it is
only ever given a sequence whose end was found here.
"""

import codecs
import re

ESC = "\x1b"
MAX_SEQUENCE = 256
MAX_STRING = 16 * 1024

_ABORT = r"\x1b\x18\x1a"  # ESC, CAN and SUB end any sequence.
_STRAY = rf"[^ -~{_ABORT}]"
_CSI = rf"\[[^@-~{_ABORT}]*"
_OSC = rf"\][^\x07{_ABORT}]*"
_OTHER_STRING = rf"[PX^_k][^{_ABORT}]*"  # DCS, SOS, PM, APC and screen's window title.
_INTERMEDIATES = rf"[^0-~{_ABORT}]*"
_CONTROLS = r"\x00-\x1f\x7f-\x9f"

# Starting with one character class lets `re` skip text quickly. A run of whole lines is one token,
# so that the screen can scroll once for all of them.
_TOKEN = re.compile(
    rf"""([{_CONTROLS}](?:
        (?<=\x1b) {_STRAY}*
            (?: {_CSI}[@-~]? | {_OSC}\x07? | {_OTHER_STRING} | {_INTERMEDIATES}[0-~]? )
      | (?<=\r) \n (?:[^{_CONTROLS}]*\r\n)*
      |
    ))""",
    re.VERBOSE,
)
_UNFINISHED = re.compile(rf"\x1b{_STRAY}*(?:{_CSI}|{_OSC}|{_OTHER_STRING}|[ -/]{_INTERMEDIATES})?")
_STRING = re.compile(rf"\x1b({_STRAY}*)([\]PX^_k].*)", re.DOTALL)
_STRAYS = re.compile(_STRAY)


def untangle(token: str) -> tuple[str, str]:
    """The characters that interrupt an escape sequence, and the sequence without them.

    A sequence that is too long is cut to one more than its limit, which keeps it too long.
    """
    if string := _STRING.fullmatch(token):
        return string[1], (ESC + string[2])[: MAX_STRING + 1]
    return "".join(_STRAYS.findall(token)), _STRAYS.sub("", token)[: MAX_SEQUENCE + 1]


class Framer:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        self._unfinished = ""

    def split(self, data: bytes) -> list[str]:
        """Text and tokens in turn, beginning and ending with text, which may be empty."""
        parts = _TOKEN.split(self._unfinished + self._decoder.decode(data))
        self._unfinished = ""
        if len(parts) > 1 and not parts[-1] and _UNFINISHED.fullmatch(parts[-2]):
            strays, self._unfinished = untangle(parts[-2])
            # Controls inside a sequence act at once; a lone ESC before them does nothing.
            parts[-2] = ESC + strays
        return parts

    def pending(self) -> bytes:
        """The start of a sequence or character whose end has not arrived."""
        return self._unfinished.encode() + self._decoder.getstate()[0]
