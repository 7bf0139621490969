"""The managed block in an agent's instructions. Every byte outside of it stays as it is.

A file that was there gets one line end before the block and one after, so that taking the three
away gives the file back. A file that was not there starts with the block.
"""

import re

_BEGIN, _END = b"<!-- dlgt:begin -->", b"<!-- dlgt:end -->"
_NOTICE = "<!-- `dlgt setup` writes this block from dlgt's config file. Edits here are lost. -->"
# A marker in a closed code fence is the user's example.
_FENCE_OR_MARKER = re.compile(
    rb"^ {0,3}(`{3,}|~{3,})[^`\n]*\n(?s:.*?)^ {0,3}\1"
    rb"|^(?:\xef\xbb\xbf)?[ \t]*(?P<marker><!--[ \t]*dlgt:[^\n]*?)[ \t\r]*$",
    re.MULTILINE,
)


def _span(content: bytes) -> tuple[int, int] | None:
    """Raises ValueError unless there is one good pair of markers, or none."""
    if b"\0" in content:
        raise ValueError("is not UTF-8; save it in that encoding")
    found = [each for each in _FENCE_OR_MARKER.finditer(content) if each["marker"]]
    if not found:
        return None
    if [each["marker"] for each in found] != [_BEGIN, _END]:
        lines = ", ".join(str(content.count(b"\n", 0, each.start()) + 1) for each in found[:10])
        raise ValueError(
            f"has damaged markers (line {lines}); it needs one {_BEGIN.decode()} and then one"
            f" {_END.decode()}, each on a line of its own, or neither"
        )
    return found[0].start("marker"), found[1].end("marker")


def _line_end(content: bytes) -> bytes:
    return b"\r\n" if content.partition(b"\n")[0].endswith(b"\r") else b"\n"


def text_of_block(content: bytes) -> str:
    start, end = _span(content) or (0, 0)
    return content[start:end].decode(errors="replace")


def with_block(content: bytes | None, text: str) -> bytes:
    start, end = _span(content or b"") or (None, None)
    newline = _line_end((content or b"")[start:])
    block = newline.join([_BEGIN, *f"{_NOTICE}\n{text}".encode().split(b"\n"), _END])
    if content is None:
        return block + newline
    if start is None:
        return content + newline + block + newline
    return content[:start] + block + content[end:]


def without_block(content: bytes) -> bytes | None:
    """None if the file was made for the block."""
    if (span := _span(content)) is None:
        return content
    newline = _line_end(content[span[0] :])
    before, after = content[: span[0]], content[span[1] :].removeprefix(newline)
    if not after:
        return before.removesuffix(newline) if before else None
    is_blank_line = before.endswith(b"\n" + newline)  # otherwise two of their lines would join
    return (before.removesuffix(newline) if is_blank_line else before) + after
