"""Finding Ctrl-b d among a person's keys, however their terminal has been told to spell them."""

import re

# The plain byte, the kitty protocol (with alternate codes, lock keys and event types), and
# xterm's modifyOtherKeys.
_PREFIX = rb"\x02|\x1b\[98(?::\d*)*;(?:5|69|133|197)(?::[12])?u|\x1b\[27;5;98~"
_D = rb"[dD]|\x1b\[100(?::\d*)*(?:;(?:1|65|129|193)?(?::1)?(?:;\d+)?)?u"
# Releasing a key, or pressing only a modifier, is not the key that follows the prefix.
_NOT_A_PRESS = rb"\x1b\[[\d:]+;\d+:3[u~]|\x1b\[574[45]\d(?:;[\d:]+)?u"
_KEY = re.compile(
    rb"(?P<prefix>%b)|(?P<d>%b)|(?P<passive>%b)|(?P<paste>\x1b\[200~)|\x1b\[[0-?]*[@-~]|[^\x02\x1bdD]+|\x1b"
    % (_PREFIX, _D, _NOT_A_PRESS)
)
_UNFINISHED = re.compile(rb"\x1b\[[0-?]{0,32}\Z")
_PASTE_END = b"\x1b[201~"


class DetachKey:
    def __init__(self) -> None:
        self.pressed = False
        self._prefix = b""
        self._unfinished = b""
        self._paste_tail: bytes | None = None

    def filter(self, typed: bytes) -> bytes:
        """The keys that are meant for the Session."""
        typed, passed, at = self._unfinished + typed, bytearray(), 0
        held = _UNFINISHED.search(typed)
        typed, self._unfinished = (typed[: held.start()], held[0]) if held else (typed, b"")
        while at < len(typed) and not self.pressed:
            if self._paste_tail is not None:
                end = self._pasted_until(typed, at)
                passed += typed[at:end]
                at = end
                continue
            key = _KEY.match(typed, at)
            assert key
            at = key.end()
            passed += self._press(key)
        return bytes(passed)

    def _press(self, key: re.Match[bytes]) -> bytes:
        if key["passive"]:
            return key[0]
        prefix, self._prefix = self._prefix, b""
        if key["prefix"]:
            self._prefix = b"" if prefix else key[0]
            return prefix
        if key["d"] and prefix:
            self.pressed = True
            return b""
        if key["paste"]:
            self._paste_tail = b""
        return prefix + key[0]

    def _pasted_until(self, typed: bytes, at: int) -> int:
        """Pasted text is not keys. Its end mark may be split between reads."""
        tail = self._paste_tail or b""
        found = (tail + typed[at:]).find(_PASTE_END)
        if found < 0:
            self._paste_tail = (tail + typed[at:])[-len(_PASTE_END) :]
            return len(typed)
        self._paste_tail = None
        return at + found + len(_PASTE_END) - len(tail)
