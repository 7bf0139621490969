"""`skill`."""

import re
from pathlib import Path

from dlgt.cli.table import COMMANDS, COMMON_OPTIONS

SOURCE = Path(__file__).parents[2] / "dlgt" / "cli" / "SKILL.md"


def test_skill_prints_the_embedded_text_without_a_daemon(dlgt):
    printed = dlgt.cli("skill")
    assert (printed.status, printed.stdout) == (0, SOURCE.read_bytes())
    assert printed.stdout.startswith(b"---\nname: dlgt\ndescription: ")
    assert not (dlgt.home / ".dlgt").exists()


def test_every_command_and_option_that_the_skill_names_exists():
    text = SOURCE.read_text()
    options = [*COMMON_OPTIONS, *(o for command in COMMANDS.values() for o in command.options)]
    assert set(re.findall(r"--[a-z][a-z-]+", text)) <= {option.flag for option in options}
    assert set(re.findall(r"(?:^|`)dlgt (\w+)", text, re.MULTILINE)) <= COMMANDS.keys()
