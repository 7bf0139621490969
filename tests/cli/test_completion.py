"""`completion`, as bash runs it."""

import subprocess

import pytest

from dlgt.cli.table import COMMANDS

DRIVER = """\
eval "$(dlgt completion bash)"
COMP_WORDS=(dlgt "$@") COMP_CWORD=$#
$(complete -p dlgt | sed 's/.*-F //; s/ dlgt$//')
echo "${COMPREPLY[@]}"
"""


def offered(dlgt, line):
    argv = ["bash", "-c", DRIVER, "bash", *line.split(" ")]
    ran = subprocess.run(argv, env=dlgt.environment, cwd=dlgt.work, capture_output=True, text=True)
    assert ran.stderr == ""
    return ran.stdout.split()


def test_commands_options_and_their_values_are_offered(dlgt):
    expected = {
        "": [*COMMANDS, "ls"],
        "sc": ["scrollback"],
        "ls --all": ["--all", "--all-versions"],
        "fetch --u": ["--until"],
        "fetch @a --until ": ["any", "result"],
        "new --approval m": ["manual"],
        "harnesses cl": ["claude"],
        "server st": ["start", "stop"],
        "help fe": ["fetch"],
        "run --cwd ": [],  # which leaves it to the shell's own completion of paths
    }
    assert {line: offered(dlgt, line) for line in expected} == expected


def test_aliases_are_offered_and_no_daemon_is_started_for_them(dlgt):
    assert offered(dlgt, "show @") == []
    assert not (dlgt.home / ".dlgt").exists()
    dlgt.new("hello", alias="@review")
    assert offered(dlgt, "show @") == offered(dlgt, "run --session ") == ["@review"]


def test_profiles_are_offered_but_a_name_is_never_run(dlgt):
    (config := dlgt.work / "config.toml").write_text('[profiles.review]\n[profiles."$(touch x)"]')
    dlgt.environment["DLGT_CONFIG"] = str(config)
    assert offered(dlgt, "new --profile ") == offered(dlgt, "profiles show ") == ["review"]
    assert not (dlgt.work / "x").exists()


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_scripts_name_every_option(dlgt, shell):
    script = dlgt.cli("completion", shell).stdout.decode()
    names = {option.flag[2:] for command in COMMANDS.values() for option in command.options}
    assert {name for name in names if name not in script} == set()
