"""Fills each `<!-- generated: NAME -->` part of the docs from the code. `./dev docs` runs it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import attrs

from dlgt.cli.help import spelling, usage
from dlgt.cli.table import ALIASES, CHOICES, COMMANDS, COMMON_OPTIONS, LAUNCH, Command, Option
from dlgt.core.lifecycle import TABLE
from dlgt.daemon.methods.table import METHODS
from dlgt.harness.acp.harness import AcpHarness
from dlgt.harness.registry import built_in_harnesses
from dlgt.protocol.envelope import PRIVATE_METHODS
from dlgt.protocol.errors import CODES
from dlgt.protocol.replies import Ability, Approval, State
from dlgt.testing.script import FOR_A_STAND_IN, FOR_THE_MODEL

PAGES = sorted(Path(__file__).parent.glob("*.md"))
_PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SHARED_OPTIONS = {"Session options": CHOICES, "Launch options": LAUNCH}


def table(headings: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def options_table(options: Iterable[Option]) -> str:
    return table(["Option", "Meaning"], ((f"`{spelling(o)}`", o.help) for o in options))


def command_section(command: Command) -> str:
    shared = {name: group for name, group in _SHARED_OPTIONS.items() if group[0] in command.options}
    own = [o for o in command.options if not any(o in group for group in shared.values())]
    sentences = [f"{command.summary}.", command.notes]
    sentences += [f"Also `{alias}`." for alias, name in ALIASES.items() if name == command.name]
    sentences += [f"It takes the {' and '.join(map(link, shared))}."] if shared else []
    parts = [f"### {command.name}", f"```\n{usage(command)}\n```"]
    parts += [" ".join(filter(None, sentences)), *([options_table(own)] if own else [])]
    return "\n\n".join(parts)


def commands() -> str:
    groups = defaultdict(list)
    for command in COMMANDS.values():
        groups[command.group.capitalize()].append(command)
    index = ((group, ", ".join(link(c.name) for c in members)) for group, members in groups.items())
    parts = [table(["Group", "Commands"], index)]
    for group, members in groups.items():
        parts += [f"## {group}", *map(command_section, members)]
    parts.append("## Shared options")
    for name, options in {"Options of every command": COMMON_OPTIONS, **_SHARED_OPTIONS}.items():
        parts += [f"### {name}", options_table(options)]
    return "\n\n".join(parts)


def errors() -> str:
    return table(["Code", "Exit", "Meaning"], ((f"`{code}`", *row) for code, row in CODES.items()))


def methods() -> str:
    def parameters(request: type) -> str:
        fields = sorted(attrs.fields(request), key=lambda f: f.default is not attrs.NOTHING)
        names = (f"**{f.name}**" if f.default is attrs.NOTHING else f.name for f in fields)
        return ", ".join(names)

    def schemas(name: str) -> str:
        kinds = ("params", "result")
        return ", ".join(f"[{kind}](../specs/schemas/{name}.{kind}.json)" for kind in kinds)

    rows = (
        (f"`{name}`", parameters(method.params), schemas(name))
        for name, method in METHODS.items()
        if name not in PRIVATE_METHODS
    )
    return table(["Method", "Parameters (bold: required)", "Schemas"], rows)


def states() -> str:
    causes = defaultdict(list)
    for state, rules in TABLE.items():
        for happening, (following, _) in rules.items():
            if following is not state:
                causes[state, following].append(happening.__name__)
    edges = [f"    {a} --> {b}: {', '.join(names)}" for (a, b), names in causes.items()]
    return "\n".join(
        ["```mermaid", "stateDiagram-v2", f"    [*] --> {State.STARTING}", *edges, "```"]
    )


def directives() -> str:
    rows = [(f"`{name}`", meaning, "all") for name, meaning in FOR_THE_MODEL.items()]
    rows += [(f"`{name}`", meaning, "stand-ins") for name, meaning in FOR_A_STAND_IN.items()]
    return table(["In a prompt", "Effect", "CLIs"], rows)


def capabilities() -> str:
    declared = [harness.capabilities for harness in built_in_harnesses()]
    declared.append(AcpHarness("configured", ["any"]).capabilities)
    rows = [[f"`{name}`", *(name in c.abilities for c in declared)] for name in Ability]
    rows.append(["reports cost", *(c.reports_cost for c in declared)])
    rows.append(["reports retries", *(c.reports_retries for c in declared)])
    marks = ([name, *("yes" if has else "" for has in row)] for name, *row in rows)
    guards = ([c.id, *(c.approvals[level] for level in Approval)] for c in declared)
    levels = table(["Harness", *(f"`{level}`" for level in Approval)], guards)
    return f"{table(['Ability', *(c.id for c in declared)], marks)}\n\n{levels}"


def regenerated(text: str) -> str:
    parts = {
        part.__name__: part
        for part in (commands, errors, methods, states, directives, capabilities)
    }
    return _PART.sub(lambda found: f"{found[1]}\n{parts[found[2]]()}\n\n{found[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerated(page.read_text("utf-8")), "utf-8")
