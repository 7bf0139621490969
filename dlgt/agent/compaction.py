"""Replacing the older part of a context with a summary."""

from collections.abc import Awaitable, Callable

from attrs import evolve

from dlgt.agent.context import Context
from dlgt.agent.entries import Opening, Outcome, Said, as_text, clip, estimate_tokens
from dlgt.agent.wire.exchange import Fault, Remedy

_REQUEST = """\
Summarize the conversation below, between a user and a coding agent. The agent will carry on from
your summary alone. Keep the user's requests and constraints, what was decided, the files and
commands that matter, what is done and what remains. Reply with the summary only.

"""
_LEAST_BYTES = 1024


def choose_cut(context: Context, keep_tokens: int) -> int:
    """The position from which entries are kept whole. It never parts a call from its outcome."""
    cut, kept, is_unanswered = context.end, 0, True
    for position, entry in reversed(context.recent):
        kept += estimate_tokens([as_text(entry)])
        if kept > keep_tokens and not (is_unanswered and isinstance(entry, Said)):
            break
        if not isinstance(entry, Outcome):
            cut = position
        # What the model has yet to read is kept at any size, back to the prompt.
        is_unanswered = is_unanswered and isinstance(entry, Said) and entry.delivery != "prompt"
    return cut


def older_than(context: Context, cut: int) -> list[str]:
    return [f"[{at}] {as_text(entry)}" for at, entry in context.recent if at < cut]


async def compact(
    context: Context, cut: int, window: int, ask: Callable[[str], Awaitable[str]]
) -> Opening:
    """The source is sent as text, so it can be shortened until the model takes it."""
    source = "\n\n".join([context.opening.summary, *older_than(context, cut)])
    room = min(3 * window, len(source.encode(errors="replace")))
    while True:
        try:
            summary = await ask(_REQUEST + clip(source, room))
            break
        except Fault as fault:
            if fault.remedy is not Remedy.COMPACT or room < _LEAST_BYTES:
                raise
            room //= 2
    return evolve(
        context.opening,
        start=cut,
        summary=clip(summary.strip() or clip(source, _LEAST_BYTES), window // 2),
        notes=context.kept_notes(),
        prompt=clip(_lost_prompt(context, cut), window // 4),
    )


def _lost_prompt(context: Context, cut: int) -> str:
    for position, entry in reversed(context.recent):
        if isinstance(entry, Said) and entry.delivery == "prompt":
            return entry.text if position < cut else ""
    return context.opening.prompt
