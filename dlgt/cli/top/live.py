"""The selected Session's screen."""

from functools import lru_cache

from rich.style import Style
from rich.text import Text
from textual.widget import Widget

from dlgt.cli.human import escape


@lru_cache(1024)
def _style(sgr: str) -> Style | str:
    spans = Text.from_ansi(f"{sgr} ").spans
    return spans[0].style if spans else ""


class LiveView(Widget):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[list[tuple[str, str]]] = []

    def show(self, lines: list[list[tuple[str, str]]]) -> None:
        self._lines = lines
        self.refresh()

    def render(self) -> Text:
        """Where it does not all fit, the bottom is what matters."""
        lines = self._lines[-max(self.content_size.height, 1) :]
        drawn = [Text.assemble(*((escape(t), _style(sgr)) for t, sgr in runs)) for runs in lines]
        for line in drawn:
            line.truncate(self.content_size.width)
        return Text("\n").join(drawn)
