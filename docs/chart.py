"""Draws latency.svg from the first table of performance.md. `./dev docs` runs it."""

import re
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
_ROW = re.compile(r"^\| (.+?) \| \d+ \| ([\d.]+) \| [\d.]+ \|([\d. ]+)\|$", re.MULTILINE)
_LEFT, _UNIT, _BAR, _GAP = 200, 24, 16, 10
_OURS, _THEIRS = "#1f6feb", "#9aa4b0"


def _bar(y: int, figure: str, colour: str, name: str) -> str:
    width = float(figure) * _UNIT
    return (
        f'<rect x="{_LEFT}" y="{y}" width="{width:.1f}" height="{_BAR - 2}" fill="{colour}"/>'
        f'<text x="{_LEFT + width + 6:.1f}" y="{y + 12}">{figure} {name}</text>'
    )


def _parts(page: str) -> Iterator[str]:
    y = 44
    for label, ours, theirs in _ROW.findall(page.partition("## Other ratios")[0]):
        name = label.replace("`", "")
        yield f'<text x="{_LEFT - 8}" y="{y + 12}" text-anchor="end">{name}</text>'
        yield _bar(y, ours, _OURS, "")
        if theirs.strip():
            yield _bar(y := y + _BAR, theirs.strip(), _THEIRS, "(Rust dlgt)")
        y += _BAR + _GAP


def chart() -> str:
    title = "Time to the answer, in runs of the vendor's one-shot command. Shorter is better."
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 820 324"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="16" y="24" font-weight="bold">{title}</text>',
        *_parts((HERE / "performance.md").read_text()),
    ]
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    (HERE / "latency.svg").write_text(chart())
