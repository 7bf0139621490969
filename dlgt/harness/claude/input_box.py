"""Putting text into Claude Code's input box.

Pasting turns tabs into spaces, attaches image paths and runs a leading `!` in a shell. So the
text goes in by the external editor instead: Ctrl-G runs our script, which moves a staged file
into place. That replaces any draft, and proves that no dialog has the keyboard.
"""

import shlex
from pathlib import Path

import trio

from dlgt.changes import Changes
from dlgt.harness.claude.reports import OWN_PROMPTS
from dlgt.protocol.text import INVISIBLE
from dlgt.terminal.output import Terminal

FRAMING_LINE = "Task:"
_QUITS = frozenset(["exit", "quit", ":q", ":q!", ":wq", ":wq!"])

ENTER = b"\r"
# Spelled as CSI u, keys are not held back for an Esc timeout or taken for part of a paste.
ESCAPE = b"\x1b[27u"
CTRL_C = b"\x1b[99;5u"
_BACKSPACE = b"\x1b[127u"
_CTRL_G = b"\x1b[103;5u"

# With nothing staged, the caller is a person at `attach`, or a tool's command.
_EDITOR_SCRIPT = """\
if [ -e {staged} ]; then exec /bin/mv -f {staged} "$1"; fi
eval "exec $DLGT_EDITOR" '"$@"'
"""


def as_typed(prompt: str) -> str:
    """The box's content that reaches the model as `prompt`."""
    visible = INVISIBLE.sub("", prompt).strip()
    # Where invisible characters are removed, what is left is read again as if it were typed.
    hidden_bang = visible.startswith("!") and INVISIBLE.search(prompt)
    if visible.startswith(("/", *OWN_PROMPTS)) or visible.lower() in _QUITS or hidden_bang:
        prompt = f"{FRAMING_LINE}\n{prompt}"
    # Enter would otherwise continue a line that ends in `\`, or accept a completion.
    return f"{prompt.rstrip()} "


class InputBox:
    def __init__(self, terminal: Terminal, directory: Path) -> None:
        self.editor = directory / "editor.sh"
        # A person may have left it in shell mode, which outlasts a change of its text.
        self.touched = False
        self._terminal = terminal
        self._staged = directory / "prompt"
        self._returns = 0
        self._changes = Changes()
        self._lock = trio.Lock()
        self.editor.write_text(_EDITOR_SCRIPT.format(staged=shlex.quote(str(self._staged))))

    def editor_returned(self) -> None:
        """Claude Code turns bracketed paste back on when it takes the keyboard again."""
        self._returns += 1
        self._changes.notify()

    async def fill(self, text: str, seconds: float) -> bool:
        """Replace the box's text. False means that something else has the keyboard."""
        async with self._lock:
            if not self.touched:
                return await self._edit(_CTRL_G, text, seconds)
            emptied = await self._edit(_CTRL_G, "", seconds)
            self.touched = not (emptied and await self._edit(_BACKSPACE + _CTRL_G, text, seconds))
            return not self.touched

    async def _edit(self, keys: bytes, text: str, seconds: float) -> bool:
        self._staged.write_bytes(text.encode())
        before = self._returns
        await self._terminal.type(keys)
        # If the time runs out the file stays, so a late Ctrl-G does not open the person's editor.
        return await self._changes.until(
            lambda: self._returns > before and not self._staged.exists(), seconds
        )

    def abandon(self) -> None:
        """If the editor has yet to run, it will empty the box. Otherwise the next fill does."""
        if self._staged.exists():
            self._staged.write_bytes(b"")

    def unstage(self) -> None:
        self._staged.unlink(missing_ok=True)
