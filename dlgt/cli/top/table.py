"""The list of Sessions. Only the lines in view are drawn, however many there are."""

from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dlgt.cli.top import cells
from dlgt.cli.top.farm import Entry, Farm
from dlgt.protocol.overview import Row

_NAME_WIDTHS = 12, 34


class SessionTable(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--heading", "table--selected"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False, priority=True),
        Binding("down,j", "move(1)", show=False, priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        Binding("home,g", "move(-1000000000)", show=False, priority=True),
        Binding("end,G", "move(1000000000)", show=False, priority=True),
    ]

    class Changed(Message):
        """Another Session is selected, or the selected one has changed."""

    def __init__(self, farm: Farm) -> None:
        super().__init__()
        self.wanted = ""
        self.entries: list[Entry] = []
        self._farm = farm
        self._index = 0
        self._name_width = _NAME_WIDTHS[0]

    @property
    def selected(self) -> Row | None:
        return self.entries[self._index].row if self.entries else None

    def rearrange(self) -> None:
        """The selection stays on its Session, wherever that has moved to."""
        selected, self.entries = self.selected, self._farm.entries(self.wanted)
        places = {entry.row.key: index for index, entry in enumerate(self.entries)}
        widths = (len(e.branch) + cell_len(e.row.session.alias) for e in self.entries)
        self._name_width = min(max([_NAME_WIDTHS[0], *widths]), _NAME_WIDTHS[1])
        self.virtual_size = Size(0, max(len(self.entries), 1) + 1)
        self._select(places.get(selected.key, self._index) if selected else 0)

    def _select(self, index: int) -> None:
        was, self._index = self._index, max(min(index, len(self.entries) - 1), 0)
        if self._index != was:  # or it would undo the mouse wheel
            self.scroll_to_region(Region(0, self._index, 1, 2), animate=False, force=True)
        self.refresh()
        self.post_message(self.Changed())

    def action_move(self, lines: int) -> None:
        self._select(self._index + lines)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 1, 1))

    def on_click(self, event: events.Click) -> None:
        if event.y:
            self._select(self.scroll_offset.y + event.y - 1)

    def render_line(self, y: int) -> Strip:
        index, style = self.scroll_offset.y + y - 1, self.rich_style
        if y == 0:
            text = cells.heading(self._name_width)
            style += self.get_component_rich_style("table--heading")
        elif index < len(self.entries):
            entry, is_selected = self.entries[index], index == self._index
            memory = self._farm.memory.get(entry.row.key, 0)
            text = Text("▌" if is_selected else " ") + cells.line(entry, memory, self._name_width)
            if is_selected:
                style += self.get_component_rich_style("table--selected")
        elif index == 0:
            nothing = "No Session matches." if self.wanted else "No Sessions. Start one: dlgt new"
            text = Text.assemble((f" {nothing}", "dim"))
        else:
            text = Text()
        text.truncate(self.scrollable_content_region.width, overflow="ellipsis", pad=True)
        return Strip(text.render(self.app.console)).apply_style(style)
