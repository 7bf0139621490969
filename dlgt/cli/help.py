"""Help text, from the command table."""

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation, find_command
from dlgt.cli.table import ALIASES, COMMANDS, COMMON_OPTIONS, PROMPT, Command, Option


def print_help(invocation: Invocation, output: Output) -> None:
    name = invocation.argument()
    output.write((_command_help(find_command(name)) if name else _overview()).encode())


def _overview() -> str:
    lines, group = ["dlgt - local subagent runtime", "", "USAGE", "  dlgt <COMMAND> [OPTIONS]"], ""
    for command in COMMANDS.values():
        if command.group != group:
            lines += ["", group := command.group]
        names = [command.name, *(alias for alias, name in ALIASES.items() if name == command.name)]
        lines.append(f"  {', '.join(names):<13}{command.summary}")
    return "\n".join([*lines, "", "`dlgt help COMMAND` gives a command's options.", ""])


def spelling(option: Option) -> str:
    value = option.value if option.value.startswith("[") else f" {option.value}".rstrip()
    return f"{option.flag}{value}{'...' if option.repeats else ''}"


def usage(command: Command) -> str:
    words = ["dlgt", command.name, *(name for name in command.arguments if name != PROMPT)]
    words += [spelling(option) for option in command.options if option.required]
    words += ["[OPTIONS]"] * any(not option.required for option in command.options)
    return " ".join(words + ["(--stdin | -- PROMPT)"] * (PROMPT in command.arguments))


def _command_help(command: Command) -> str:
    lines = [f"dlgt {command.name} - {command.summary}", "", "USAGE", f"  {usage(command)}", ""]
    lines += [command.notes, ""] if command.notes else []
    options = (*command.options, *COMMON_OPTIONS)
    width = max(len(spelling(option)) for option in options) + 2
    lines += ["OPTIONS", *(f"  {spelling(option):<{width}}{option.help}" for option in options)]
    return "\n".join([*lines, ""])
