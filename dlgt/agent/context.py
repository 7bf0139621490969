"""The part of a conversation that the model sees. It is in memory only during a turn.

Anthropic refuses a thinking block if anything before it has changed. So between two openings the
messages only grow at the end, and reasoning from before the latest opening is left out.
"""

from collections.abc import Iterator

from attrs import evolve

from dlgt.agent.entries import (
    Entry,
    Message,
    Note,
    Opening,
    Outcome,
    Reply,
    Said,
    as_text,
    estimate_tokens,
)
from dlgt.agent.history import Numbered

_NO_OUTCOME = "The turn was interrupted. This call may not have run, or may have run in part."
_NO_ANSWER = Reply("[This turn was interrupted before its answer.]")
_SUMMARY = "The conversation so far was replaced by this summary; `history` has all of it.\n\n"


class Context:
    def __init__(self, entries: list[Numbered]) -> None:
        self.opening = Opening("", [])
        self.notes: dict[str, str] = {}
        self.recent: list[tuple[int, Message]] = []
        self.end = 0
        self._opened_at = 0
        for position, entry in entries:
            self.add(position, entry)

    def add(self, position: int, entry: Entry) -> None:
        self.end = max(self.end, position + 1)
        match entry:
            case Opening():
                self.opening, self._opened_at = entry, position
                self.recent = [pair for pair in self.recent if pair[0] >= entry.start]
                self.notes = entry.notes | self.notes
            case Note(name, text):
                self.notes[name] = text
            case _:
                self.recent.append((position, entry))

    def kept_notes(self) -> dict[str, str]:
        return {name: text for name, text in self.notes.items() if text}

    def task(self) -> str:
        """What the caller has asked for, without anything that a tool or the model has said."""
        said = (entry.text for _, entry in self.recent if isinstance(entry, Said))
        return "\n\n".join(filter(None, [self.opening.prompt, *said]))

    def messages(self, provider: str) -> list[Message]:
        """With each call answered in order, whatever a cancel, a crash or a fork has cut off."""
        messages: list[Message] = []
        if preamble := self._preamble():
            messages.append(Said(preamble, "note"))
        awaits_answer = False
        for index, (position, entry) in enumerate(self.recent):
            if isinstance(entry, Said):
                if awaits_answer and entry.delivery == "prompt":
                    messages.append(_NO_ANSWER)
                messages.append(entry)
                awaits_answer = awaits_answer or entry.delivery != "note"
            elif isinstance(entry, Reply):
                is_usable = entry.provider == provider and position > self._opened_at
                messages.append(entry if is_usable else Reply(entry.text, entry.calls))
                messages += self._outcomes(entry, index + 1)
                awaits_answer = bool(entry.calls)
        return messages

    def _outcomes(self, reply: Reply, index: int) -> Iterator[Outcome]:
        following = (entry for _, entry in self.recent[index : index + len(reply.calls)])
        found = {entry.call_id: entry for entry in following if isinstance(entry, Outcome)}
        for call in reply.calls:
            yield found.get(call.id) or Outcome(call.id, _NO_OUTCOME, is_error=True)

    def _preamble(self) -> str:
        if not self.opening.summary:
            return ""
        notes = (f"\n\nYour note {name!r}:\n{text}" for name, text in self.opening.notes.items())
        prompt = self.opening.prompt and f"\n\nThe last prompt in it was:\n{self.opening.prompt}"
        return f"{_SUMMARY}{self.opening.summary}{''.join(notes)}{prompt}"

    def tokens(self) -> int:
        """The provider's last count and an estimate of the rest, or an estimate of it all."""
        estimate = counted = 0
        for position, entry in reversed(self.recent):
            if isinstance(entry, Reply) and position > self._opened_at and not counted:
                counted = estimate + entry.tokens
            estimate += estimate_tokens([as_text(entry)])
        fixed = (self.opening.system, str(self.opening.tools), self._preamble())
        return max(counted, estimate + estimate_tokens(fixed))

    def without_reasoning(self) -> Opening | None:
        """An opening that leaves out all reasoning so far, if there is any to leave out."""
        replies = (entry for position, entry in self.recent if position > self._opened_at)
        has_any = any(isinstance(entry, Reply) and entry.native for entry in replies)
        return evolve(self.opening) if has_any else None
