"""What the dashboard asks the person. Each dialog gives None if they back out."""

from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Static, TextArea

from dlgt.cli.human import escape
from dlgt.cli.top.cells import one_line
from dlgt.protocol.replies import Pending
from dlgt.protocol.text import INVISIBLE


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _leaves(inner, f"{name}.{key}" if name else str(key))
    elif value is not None:
        yield name, str(value)


def describe(pending: Pending) -> Text:
    """All of a request. Nothing in it is hidden, not even a character that draws nothing."""

    def visible(text: str) -> str:
        return INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], escape(text))

    described = Text.assemble((visible(pending.summary), "bold"), "\n")
    for name, value in _leaves(pending.detail):
        if value != pending.summary:
            described.append(f"\n{visible(name)}: ", "dim").append(visible(value))
    described.rstrip()
    return described


class Dialog[T](ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", priority=True)]

    def __init__(self, title: str, keys: dict[str, str], body: Text | None) -> None:
        super().__init__()
        self._title, self._keys, self._body = title, keys | {"esc": "back"}, body

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title = Text(one_line(self._title))
            if self._body is not None:
                yield VerticalScroll(Static(self._body))
            yield from self._inputs()
            keys = (Text.assemble((k, "bold yellow"), f" {v}") for k, v in self._keys.items())
            yield Static(Text("   ").join(keys), classes="keys")

    def _inputs(self) -> ComposeResult:
        return ()

    def action_back(self) -> None:
        self.dismiss(None)


class Choose(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [("y", "yes"), ("n", "no")]

    def __init__(self, title: str, body: Text, yes: str, no: str | None = None) -> None:
        super().__init__(title, {"y": yes} | ({"n": no} if no else {}), body)

    def action_yes(self) -> None:
        """Nothing is agreed to unread: until the end is in view, this turns the page."""
        body = self.query_one(VerticalScroll)
        if not body.size.height:  # typed ahead of the dialog
            return
        if body.scroll_y < body.max_scroll_y:
            body.scroll_page_down(animate=False)
        else:
            self.dismiss(True)

    def action_no(self) -> None:
        self.dismiss(False if "n" in self._keys else None)


class Editor(TextArea):
    """An Input would keep only the first line of a paste."""

    class Submitted(Message):
        pass

    def on_key(self, event: events.Key) -> None:
        """A binding would take effect out of turn with the keys that were typed around it."""
        if event.key == "enter":
            self.post_message(self.Submitted())
        elif event.key in ("ctrl+j", "shift+enter"):
            self.insert("\n")
        else:
            return
        event.prevent_default().stop()


class Write(Dialog[str]):
    AUTO_FOCUS = ""

    def __init__(
        self, title: str, keys: dict[str, str], text: str = "", body: Text | None = None
    ) -> None:
        super().__init__(title, keys, body)
        self._text = text

    def _inputs(self) -> ComposeResult:
        yield Editor(self._text, compact=True, highlight_cursor_line=False)

    def on_mount(self) -> None:
        area = self.query_one(TextArea)
        area.move_cursor(area.document.end)
        self.set_focus(area)  # at once, for keys that were typed ahead

    def on_editor_submitted(self) -> None:
        self.dismiss(self.query_one(TextArea).text)
