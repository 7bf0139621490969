"""What an agent with no TUI shows: a transcript, and under it a prompt line for a person."""

import re
from typing import Protocol

from wcwidth import wcwidth

from dlgt.core.inputs import Finished
from dlgt.harness.acp.keys import Key, LineEditor
from dlgt.harness.interface import Decision, Request
from dlgt.protocol.replies import Status, ToolCall, ToolResult
from dlgt.protocol.text import check_prompt
from dlgt.terminal.output import Terminal

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BOLD, _DIM, _RED, _YELLOW, _CYAN = "1", "2", "31", "33", "36"
_CLEAR_ROW, _UP = "\r\x1b[K", "\x1b[A"
_MARK_PASTES = "\x1b[?2004h"
_SHOWN_ROWS, _SHOWN_CHARACTERS = 10, 2000
_VERDICT = re.compile(r"(?is)\s*(?:(y|yes)|(?:n|no)(?:\s+(.*?))?)\s*")


class Listener(Protocol):
    def on_line(self, text: str) -> bool: ...

    def on_decision(self, request: Request, decision: Decision) -> None: ...

    def on_escape(self) -> None: ...


def escape(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def _excerpt(text: str) -> str:
    shown = "\n".join(text[:_SHOWN_CHARACTERS].split("\n")[:_SHOWN_ROWS])
    return shown if shown == text else f"{shown} …"


def _wrap(line: str, columns: int) -> list[str]:
    rows, start, used = [], 0, 0
    for index, character in enumerate(line):
        if (used := used + (width := max(wcwidth(character), 0))) > columns:
            rows.append(line[start:index])
            start, used = index, width
    return [*rows, line[start:]]


class Console:
    """With a person attached, the transcript's unfinished row and the prompt line are redrawn."""

    def __init__(self, terminal: Terminal, listener: Listener) -> None:
        self._terminal = terminal
        self._listener = listener
        self._editor: LineEditor | None = None
        self._is_mid_line = False
        self._unfinished_row = ""
        self._request: Request | None = None
        self._missed_request = False

    def say(self, text: str) -> None:
        if text:
            self._write(escape(text))

    def end_line(self) -> None:
        if self._is_mid_line:
            self._write("\n")

    def remark(self, text: str) -> None:
        self._paragraph("  ", _excerpt(text), _DIM)

    def show_prompt(self, text: str) -> None:
        self._paragraph("> ", _excerpt(text), _BOLD)

    def show_call(self, call: ToolCall) -> None:
        self._paragraph("* ", _excerpt(f"{call.name}: {call.summary}"), _CYAN)

    def show_result(self, result: ToolResult) -> None:
        if output := result.output.strip():
            self._paragraph("  ", _excerpt(output), _RED if result.is_error else _DIM)

    def show_ending(self, ending: Finished) -> None:
        if ending.status is not Status.COMPLETED:
            why = f": {ending.error.message}" if ending.error else ""
            self._paragraph("! ", f"{ending.status}{why}", _RED)
        self.end_line()
        self._write("\n")

    def show_request(self, request: Request | None) -> None:
        """A draft, or a line meant for a request that has gone, must not answer this one."""
        if self._editor:
            self._missed_request |= self._request is not None
            self._editor.text = "" if request or self._request else self._editor.text
        self._request = request
        if request:
            whole = request.summary or request.blocker.summary
            self._paragraph("? ", f"{request.blocker.kind}: {whole}", _YELLOW)
        self._write("")

    def redraw(self) -> None:
        """Show or remove the prompt line, as a person comes or goes."""
        if self._terminal.attached and not self._editor:
            self.end_line()
            self._editor, self._missed_request = LineEditor(), False
            self._terminal.write((_MARK_PASTES + self._prompt_line()).encode())
        elif self._editor and not self._terminal.attached:
            self._terminal.write((self._erasure() + self._unfinished_row).encode())
            self._editor, self._unfinished_row = None, ""

    def on_keys(self, data: bytes) -> None:
        if not (editor := self._editor):
            return
        for key in editor.feed(data):
            if key is Key.ESCAPE:
                self._listener.on_escape()
            else:
                line, editor.text = editor.text, ""
                editor.text = "" if self._enter(line) else line
        self._write("")

    def _enter(self, line: str) -> bool:
        """Say whether the line has been used up."""
        is_late, self._missed_request = self._missed_request and self._request, False
        if is_late or not line.strip():
            return True
        try:
            check_prompt(line)
        except ValueError as fault:
            self.remark(f"that line {fault}")
            return False
        if not (request := self._request):
            if not (is_taken := self._listener.on_line(line)):
                self.remark("it is still at work; wait, or press Esc to cancel")
            return is_taken
        if request.blocker.kind == "question":
            decision = Decision(True, line)
        elif verdict := _VERDICT.fullmatch(line):
            decision = Decision(bool(verdict[1]), verdict[2])
        else:
            return False
        self._request = None
        self._listener.on_decision(request, decision)
        return True

    def _paragraph(self, mark: str, text: str, style: str) -> None:
        self.end_line()
        self._write(mark + escape(text).replace("\n", "\n  ") + "\n", style)

    def _write(self, text: str, style: str | None = None) -> None:
        if text:
            self._is_mid_line = not text.endswith("\n")
        before = after = ""
        if self._editor:
            before = self._erasure()
            *lines, last = (self._unfinished_row + text).split("\n")
            *rows, self._unfinished_row = _wrap(last.expandtabs(), self._terminal.screen.cols)
            text = "".join(f"{line}\n" for line in (*lines, *rows))
            after = (self._unfinished_row and f"{self._unfinished_row}\n") + self._prompt_line()
        if style:
            text = f"\x1b[{style}m{text}\x1b[m"
        if data := before + text + after:
            self._terminal.write(data.replace("\n", "\r\n").encode())

    def _erasure(self) -> str:
        return _CLEAR_ROW + (_UP + _CLEAR_ROW if self._unfinished_row else "")

    def _prompt_line(self) -> str:
        """One row, with as much of the draft's end as fits."""
        assert self._editor
        if self._missed_request and self._request:
            label = "a new request; press Enter first> "
        elif self._request:
            is_question = self._request.blocker.kind == "question"
            label = "answer> " if is_question else "allow? y, or n and a reason> "
        else:
            label = "prompt> "
        columns = max(self._terminal.screen.cols - 1, 2)
        label = label[: columns - 1]
        draft = escape(self._editor.text[-columns:]).replace("\n", "↵").replace("\t", " ")
        shown = _wrap(draft[::-1], columns - len(label))[0][::-1]
        return f"\x1b[{_BOLD}m{label}\x1b[m{shown}"
