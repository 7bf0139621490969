"""Shell completion scripts, from the command table."""

import shlex

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.cli.table import ALIASES, COMMANDS, COMMON_OPTIONS, Command

_ALIASES_OF_SESSIONS = (
    """dlgt list --no-spawn 2>/dev/null | grep -o '"alias":"[^"]*"' | cut -d '"' -f 4"""
)


def completion(invocation: Invocation, output: Output) -> None:
    scripts = {"bash": _bash, "zsh": _zsh, "fish": _fish}
    output.write(scripts[invocation.arguments[0]]().encode())


def _commands() -> dict[str, Command]:
    return COMMANDS | {alias: COMMANDS[name] for alias, name in ALIASES.items()}


def _words(command: Command) -> list[str]:
    """What its first argument can be."""
    first = command.arguments[0].strip("[]") if command.arguments else ""
    return first.split("|") if "|" in first else list(COMMANDS) if first == "COMMAND" else []


def _takes_session(command: Command) -> bool:
    return any(name.strip("[]") == "SESSION" for name in command.arguments)


def _bash() -> str:
    choices = {o.flag: o.value for c in COMMANDS.values() for o in c.options if "|" in o.value}
    by_flag = [
        f'    {flag}) words="{value.replace("|", " ")}" ;;' for flag, value in choices.items()
    ]
    by_command = []
    for name, command in _commands().items():
        words = _words(command) + [option.flag for option in (*command.options, *COMMON_OPTIONS)]
        sessions = " $(_dlgt_sessions)" if _takes_session(command) else ""
        by_command.append(f'      {name}) words="{" ".join(words)}{sessions}" ;;')
    return "\n".join(
        [
            f"_dlgt_sessions() {{ {_ALIASES_OF_SESSIONS}; }}",
            "_dlgt() {",
            "  local words",
            '  case "${COMP_WORDS[COMP_CWORD-1]}" in',
            *by_flag,
            '    --session) words="$(_dlgt_sessions)" ;;',
            '    *) case "${COMP_WORDS[1]}" in',
            *by_command,
            "    esac ;;",
            "  esac",
            f'  [ "$COMP_CWORD" = 1 ] && words="{" ".join(_commands())}"',
            '  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))',
            "}",
            "complete -o default -F _dlgt dlgt",
            # Otherwise bash splits words at @, and would offer host names for an alias.
            '[ -z "$BASH_VERSION" ] || shopt -u hostcomplete',
            "",
        ]
    )


def _zsh() -> str:
    start = "autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\n"
    return f"{start}bashcompinit\n{_bash()}"


def _fish() -> str:
    lines = [f"function __dlgt_sessions; {_ALIASES_OF_SESSIONS}; end", "complete -c dlgt -f"]
    for name, command in _commands().items():
        lines.append(
            f"complete -c dlgt -n __fish_use_subcommand -a {name} -d {shlex.quote(command.summary)}"
        )
        within = f"complete -c dlgt -n '__fish_seen_subcommand_from {name}'"
        if words := _words(command) or ["(__dlgt_sessions)"] * _takes_session(command):
            lines.append(f"{within} -a '{' '.join(words)}'")
        for option in (*command.options, *COMMON_OPTIONS):
            value = " -rF" if option.value and not option.value.startswith("[") else ""
            if "|" in option.value:
                value = f" -x -a '{option.value.replace('|', ' ')}'"
            lines.append(f"{within} -l {option.flag[2:]}{value} -d {shlex.quote(option.help)}")
    return "\n".join([*lines, ""])
