"""Fitting a screen's lines to a new size."""

from dlgt.terminal.line import Line, texts


def fold(lines: list[Line], cursor_y: int, cols: int) -> int:
    """Continue text that is too wide on new lines, and return the cursor's new row."""
    folded: list[Line] = []
    new_y = cursor_y
    for y, line in enumerate(lines):
        if y == cursor_y:
            new_y = len(folded)
        folded.append(line)
        while folded[-1].cells[cols:].strip(" "):
            folded.append(folded[-1].split_off(cols))
    lines[:] = folded
    return new_y


def fit(lines: list[Line], cursor_y: int, rows: int, cols: int) -> list[str]:
    """Give `lines` this size, and return the text of those that had to leave at the top."""
    in_use = max(len(texts(lines)), cursor_y + 1)
    excess = max(in_use - rows, 0)
    left = [line.text() for line in lines[:excess]]
    lines[:] = lines[excess : excess + rows]
    lines += [Line() for _ in range(rows - len(lines))]
    for line in lines:
        line.truncate(cols)
    return left
