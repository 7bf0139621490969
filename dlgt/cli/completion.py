"""Shell completion scripts, from the command table."""

import shlex

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.cli.table import ALIASES, COMMANDS, COMMON_OPTIONS, Command, Option
from dlgt.config.harnesses import BUILT_IN_HARNESSES


def _values_of(field: str, command: str) -> str:
    plain = "[[:alnum:]@._-]*"  # bash expands what it is given to complete
    return f"""dlgt {command} 2>/dev/null | grep -o '"{field}":"{plain}"' | cut -d '"' -f 4"""


# Shell functions that print what there is now. Neither starts a daemon.
_LOOKUPS = {
    "_dlgt_sessions": _values_of("alias", "list --no-spawn"),
    "_dlgt_profiles": _values_of("name", "profiles"),
}


def completion(invocation: Invocation, output: Output) -> None:
    scripts = {"bash": _bash, "zsh": _zsh, "fish": _fish}
    output.write(scripts[invocation.arguments[0]]().encode())


def _commands() -> dict[str, Command]:
    return COMMANDS | {alias: COMMANDS[name] for alias, name in ALIASES.items()}


def _options(command: Command) -> tuple[Option, ...]:
    return (*command.options, *COMMON_OPTIONS)


def _takes_value(option: Option) -> bool:
    return bool(option.value) and not option.value.startswith("[")


def _candidates(placeholder: str) -> str:
    """What can stand for a placeholder, as shell words. `$(…)` is read by fish too."""
    match name := placeholder.strip("[]."):
        case "SESSION":
            return "$(_dlgt_sessions)"
        case "NAME":
            return "$(_dlgt_profiles)"
        case "COMMAND":
            return " ".join(COMMANDS)
        case "HARNESS":
            return " ".join(BUILT_IN_HARNESSES)
    return name.replace("|", " ") if "|" in name else ""


def _first_argument(command: Command) -> str:
    return _candidates(command.arguments[0]) if command.arguments else ""


def _bash() -> str:
    values = {
        option.flag: _candidates(option.value)
        for command in COMMANDS.values()
        for option in command.options
        if _takes_value(option)
    }
    by_command = []
    for name, command in _commands().items():
        words = [_first_argument(command), *(option.flag for option in _options(command))]
        by_command.append(f'      {name}) offered="{" ".join(words).strip()}" ;;')
    return "\n".join(
        [
            *(f"{name}() {{ {body}; }}" for name, body in _LOOKUPS.items()),
            "_dlgt() {",
            "  local offered",
            '  case "${COMP_WORDS[COMP_CWORD-1]}" in',
            *(f'    {flag}) offered="{words}" ;;' for flag, words in values.items()),
            '    *) case "${COMP_WORDS[1]}" in',
            *by_command,
            "    esac ;;",
            "  esac",
            '  [ "$COMP_CWORD ${COMP_WORDS[1]}" = "3 profiles" ] && offered="$(_dlgt_profiles)"',
            f'  [ "$COMP_CWORD" = 1 ] && offered="{" ".join(_commands())}"',
            '  COMPREPLY=($(compgen -W "$offered" -- "${COMP_WORDS[COMP_CWORD]}"))',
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
    lines = [f"function {name}; {body}; end" for name, body in _LOOKUPS.items()]
    lines += [
        "function _dlgt_is; contains -- $argv[1] (commandline -opc)[2]; end",
        "complete -c dlgt -f",
    ]
    for name, command in _commands().items():
        lines.append(
            f"complete -c dlgt -n __fish_use_subcommand -a {name} -d {shlex.quote(command.summary)}"
        )
        within = f"complete -c dlgt -n '_dlgt_is {name}'"
        if words := _first_argument(command):
            lines.append(f"{within} -a '{words}'")
        for option in _options(command):
            value = " -rF" if _takes_value(option) else ""
            if words := _candidates(option.value):
                value = f" -x -a '{words}'"
            lines.append(f"{within} -l {option.flag[2:]}{value} -d {shlex.quote(option.help)}")
    return "\n".join([*lines, ""])
