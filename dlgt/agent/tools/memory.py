"""`history` and `note`."""

from attrs import frozen

from dlgt.agent import entries
from dlgt.agent.tools.tool import Tool, ToolError, argument
lazy from dlgt.agent.turn import Turn

MAX_NOTES_BYTES = 16 * 1024
_PAGE_ENTRIES = 20


@frozen
class History(Tool):
    description = (
        "Read this whole conversation as numbered entries, including what a summary has replaced."
    )
    kind = "search"

    start: int = argument("The first entry to look at", 1)
    containing: str = argument("Only entries that hold this text", "")
    offset: int = argument("Read only entry `start`, uncut, from this character", -1)

    def summary(self, turn: Turn) -> str:
        return self.containing or f"from entry {self.start}"

    async def run(self, turn: Turn) -> str:
        session, room = turn.session, turn.session.settings.options.tool_output_bytes
        if not 0 <= self.start < turn.context.end:
            raise ToolError(f"the entries are numbered from 1 to {turn.context.end - 1}")
        count = 1 if self.offset >= 0 else _PAGE_ENTRIES + 1
        found = await session.history.search(session.id, self.start, self.containing, count)
        if not found:
            return "[There are no such entries.]"
        if self.offset >= 0:
            position, text = found[0]
            part = text[self.offset :].encode()[:room].decode(errors="ignore")
            end = self.offset + len(part)
            return f"[{position}] {part}" + f"\n[It goes on at offset {end}.]" * (end < len(text))
        page = [f"[{at}] {entries.clip(text, room // _PAGE_ENTRIES)}" for at, text in found]
        if len(found) > _PAGE_ENTRIES:
            page[-1] = f"[There are more from entry {found[-1][0]}.]"
        return "\n".join(page)


@frozen
class Note(Tool):
    description = "Keep a short note. It stays word for word when the conversation is summarized."
    kind = "think"

    text: str = argument("Empty to remove the note")
    name: str = argument("It replaces an earlier note of this name", "notes")

    def summary(self, turn: Turn) -> str:
        return self.name

    async def run(self, turn: Turn) -> str:
        notes = turn.context.kept_notes() | {self.name: self.text}
        size = sum(len(f"{name}{text}".encode()) for name, text in notes.items())
        if self.text and size > MAX_NOTES_BYTES:
            raise ToolError(f"the notes may hold {MAX_NOTES_BYTES} bytes in all; shorten one")
        await turn.record(entries.Note(self.name, self.text))
        return "Kept." if self.text else "Removed."
