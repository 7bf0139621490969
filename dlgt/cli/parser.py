"""Reading a command line against the table. argparse would take as long as the rest of a call."""

from dlgt.cli.table import ALIASES, COMMANDS, COMMON_OPTIONS, PROMPT, Command, Option
from dlgt.config.durations import DURATION, is_number, parse_duration
from dlgt.protocol.errors import invalid, nearest


class Invocation:
    def __init__(self, command: Command) -> None:
        self.command = command
        self.arguments: list[str] = []
        self.prompt_words: list[str] = []
        self.options: dict[str, list[str]] = {}

    def has(self, flag: str) -> bool:
        return flag in self.options

    def all(self, flag: str) -> list[str]:
        return self.options.get(flag, [])

    def text(self, flag: str) -> str | None:
        return self.options[flag][0] if flag in self.options else None

    def argument(self, index: int = 0) -> str | None:
        return self.arguments[index] if index < len(self.arguments) else None

    def number(self, flag: str) -> int | None:
        if (text := self.text(flag)) is None:
            return None
        if not is_number(text):
            raise invalid(f"{flag} takes a whole number, not {text[:40]!r}")
        return int(text)

    def milliseconds(self, flag: str) -> int | None:
        if (text := self.text(flag)) is None:
            return None
        if (milliseconds := parse_duration(text)) is None:
            raise invalid(f"{flag} takes {DURATION}, not {text[:40]!r}")
        return milliseconds


def find_command(name: str) -> Command:
    if (command := COMMANDS.get(ALIASES.get(name, name))) is None:
        raise invalid(f"unknown command {name[:40]!r}{nearest(name[:40], list(COMMANDS))}")
    return command


def parse(argv: list[str]) -> Invocation:
    before_prompt = argv[: argv.index("--")] if "--" in argv else argv
    if not argv or argv[0] in ("--help", "-h"):
        return parse(["help"])
    command = find_command(argv[0])
    known = {option.flag: option for option in (*command.options, *COMMON_OPTIONS)}
    invocation, words = Invocation(command), []
    remaining = before_prompt[:0:-1]
    while remaining:
        word = remaining.pop()
        if word in ("--help", "-h"):
            return parse(["help", command.name])
        if not word.startswith("-"):
            words.append(word)
            continue
        flag, equals, value = word.partition("=")
        if (option := known.get(flag)) is None:
            raise invalid(
                f"{command.name} has no option {flag[:40]}{nearest(flag[:40], list(known))}"
            )
        if invocation.has(flag) and not option.repeats:
            raise invalid(f"{flag} is given twice")
        # Unless the prompt is marked off, a word after such an option is part of the prompt.
        if option.value.startswith("[") and option.value[1] != "=" and not equals:
            is_value = remaining and remaining[-1][:1] != "-" and {"--", "--stdin"} & set(argv)
            equals, value = "=", remaining.pop() if is_value else ""
        value = _value_of(option, value if equals else None, remaining)
        invocation.options.setdefault(flag, []).append(value)
    _place_words(invocation, words, argv[len(before_prompt) + 1 :])
    for option in command.options:
        if option.required and not invocation.has(option.flag):
            raise invalid(f"{command.name} needs {option.flag}")
    return invocation


def _value_of(option: Option, inline: str | None, remaining: list[str]) -> str:
    if inline is not None:
        if not option.value:
            raise invalid(f"{option.flag} takes no value")
        return inline
    if not option.value or option.value.startswith("["):
        return ""
    if not remaining or remaining[-1].startswith("--"):
        raise invalid(f"{option.flag} needs a value: {option.value}")
    return remaining.pop()


def _place_words(invocation: Invocation, words: list[str], after_dashes: list[str]) -> None:
    command = invocation.command
    names = [name for name in command.arguments if name != PROMPT]
    if PROMPT in command.arguments:
        words, invocation.prompt_words = words[: len(names)], words[len(names) :] + after_dashes
    elif len(words := words + after_dashes) > len(names) and not "".join(names).endswith("..."):
        raise invalid(f"{command.name} does not expect {words[len(names)][:40]!r}")
    for name, word in zip(names, words, strict=False):
        if "|" in name and word not in (choices := name.strip("[]").split("|")):
            raise invalid(
                f"{command.name} does not know {word[:40]!r}{nearest(word[:40], choices)}"
            )
    if missing := [name for name in names[len(words) :] if not name.startswith("[")]:
        raise invalid(f"{command.name} needs {missing[0]}")
    invocation.arguments = words
