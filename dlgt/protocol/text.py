"""Which text a prompt or a name may hold."""

import re

from dlgt.protocol.limits import MAX_PROMPT_CHARACTERS

# Unicode's Default_Ignorable_Code_Point: characters that draw nothing.
INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_NOT_IN_A_PROMPT = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]|\r(?!\n|\\Z)")
# In UTF-8, a C1 control starts with C2 and a surrogate with ED.
_HARMLESS_BYTES = bytes({*b"\t\n", *range(0x20, 0x100)} - {0x7F, 0xC2, 0xED})
_VISIBLE = re.compile(rf"[^\s{INVISIBLE.pattern[1:]}")
_NOT_IN_A_NAME = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_CONTROL_NAMES = {"\x00": "NUL", "\x08": "BS", "\x0c": "FF", "\r": "CR", "\x1b": "ESC"}


def describe(found: re.Match[str]) -> str:
    """Name a character that was found, and its place."""
    character, text, index = found[0], found.string, found.start()
    if "\ud800" <= character <= "\udfff":
        # Python reads a byte that is not UTF-8 as one of these surrogates.
        is_byte = "\udc80" <= character <= "\udcff"
        unit = f"byte 0x{ord(character) & 0xFF:02X}" if is_byte else f"U+{ord(character):04X}"
        name = f"invalid UTF-8 ({unit})"
    else:
        name = f"{_CONTROL_NAMES.get(character, 'the control character')} (U+{ord(character):04X})"
    line, column = text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)
    return f"{name} at line {line}, column {column}"


def check_prompt(prompt: str) -> None:
    if len(prompt) > MAX_PROMPT_CHARACTERS:
        raise ValueError(f"is longer than {MAX_PROMPT_CHARACTERS:,} characters")
    if _may_hold_a_control(prompt) and (found := _NOT_IN_A_PROMPT.search(prompt)):
        raise ValueError(f"holds {describe(found)}, which cannot be delivered as text")
    if not _VISIBLE.search(prompt):
        raise ValueError("is blank")


def _may_hold_a_control(prompt: str) -> bool:
    """The pattern would hold up the daemon for 10 ms on a long prompt; this takes a tenth."""
    data = prompt.encode(errors="surrogatepass")
    suspects = data.translate(None, _HARMLESS_BYTES)
    return len(suspects) > (data.count(b"\r\n") if suspects else 0)


def check_name(name: str, max_bytes: int = 512) -> None:
    if not name.strip():
        raise ValueError("is blank")
    if found := _NOT_IN_A_NAME.search(name):
        raise ValueError(f"holds {describe(found)}")
    if len(name.encode()) > max_bytes:
        raise ValueError(f"is longer than {max_bytes} bytes")


def title_from(prompt: str) -> str:
    """The first few words."""
    start = found.start() if (found := _VISIBLE.search(prompt)) else 0
    return " ".join(INVISIBLE.sub("", prompt[start : start + 1000]).split()[:8])[:60]
