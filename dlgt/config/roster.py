"""The roster, as a calling agent reads it."""

import html
import re

from dlgt.config.callers import CALLERS
from dlgt.config.file import Table
from dlgt.config.profiles import roster_for, settings_of

_RULES = """\
<rules>
- Start: `dlgt run {choice} --caller {caller} --detach --stdin`, with the task on standard input \
in a quoted here-document. It prints JSON with `session.id`.
- Wait: run `dlgt wait SESSION_ID` {how_to_wait}. Never sleep and poll.
- The answer is `results[0].final_text`, if `ok` is true. Check it as you would any claim. On \
SESSION_BLOCKED, tell your user what `dlgt approvals` says.
- The worker sees only your task and the directory. Give it the goal, the files, the limits and \
what to report.
- Follow up with `--session SESSION_ID` in place of `{choice}`.
- Add `--model`, `--effort` or `--approval` only when your user asks for it.
- If a sandbox keeps dlgt from its socket, use the dlgt MCP tools if you have them, or else ask \
to run the command outside of the sandbox.
- If your own task came through dlgt (DLGT_LAUNCH is set), do it yourself.
</rules>"""
_SECTION = re.compile(r'^<dlgt-roster caller="(\w+)">', re.MULTILINE)


def section(config: Table, caller: str) -> str:
    """It says whom it is for: Grok 1.0.41 reads Claude's file too, and users link these files."""
    agent, listed = CALLERS[caller], specialists(config, caller)
    own = settings_of(config, caller)
    offer = (
        "The specialists below are separate from your own subagents. Pick one by the task."
        if listed
        else "There are no specialists for you, so use it only when your user names a Harness."
    )
    choice = "--profile NAME" if listed else "--harness HARNESS"
    parts = [
        f'<dlgt-roster caller="{caller}">',
        f"This section is for {agent.title} only; any other agent must ignore it.",
        _element("caller-guidance", own.get("prepend", "")),
        f"The `dlgt` command hands a task to another coding agent. {offer}",
        listed,
        _RULES.format(choice=choice, caller=caller, how_to_wait=agent.how_to_wait),
        _element("caller-guidance", own.get("append", "")),
        "</dlgt-roster>",
    ]
    return "\n".join(filter(None, parts))


def callers_in(sections: str) -> list[str]:
    return _SECTION.findall(sections)


def specialists(config: Table, caller: str | None) -> str:
    lines = []
    for name, profile in roster_for(config, caller).items():
        words = (
            _element(key.replace("_", "-"), profile.get(key, ""))
            for key in ("use_when", "dont_use_when")
        )
        quoted = _as_text(name).replace('"', "&quot;")
        lines += [f'<profile name="{quoted}">', *(f"  {w}" for w in words if w), "</profile>"]
    return "\n".join(lines)


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{_as_text(text.strip())}</{tag}>" if text.strip() else ""


def _as_text(text: str) -> str:
    """No tag, marker or code fence; and no `@path`, for which Claude Code reads in that file."""
    escaped = re.sub(
        r"(?<![^\W_])@|[\x00-\x08\x0e-\x1b\x7f]",
        lambda found: f"&#{ord(found[0])};",
        html.escape(text, quote=False),
    )
    return "\n    ".join(escaped.splitlines())
