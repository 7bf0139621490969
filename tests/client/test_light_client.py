import sys

import pytest

from dlgt.testing.rig import Rig

HEAVY = {"socket", "argparse", "typing", "subprocess", "pathlib", "dataclasses", "asyncio"}


@pytest.fixture(scope="module")
def rig():
    with Rig() as rig:
        rig.result(rig.new("hello", "codex", alias="@a"))
        yield rig


def imported_by(outcome):
    """What was imported once the interpreter had started."""
    names = [line.rpartition("|")[2].strip() for line in outcome.stderr.decode().splitlines()]
    return {name.partition(".")[0] for name in names[names.index("site") + 1 :]}


@pytest.mark.parametrize(
    "command",
    [
        *("show @a", "list", "fetch @a", "cancel @a", "events", "send @a --request-id r -- hello"),
        "new --title t --harness codex --request-id n -- hello",
    ],
)
def test_an_ordinary_command_imports_only_light_parts_of_the_standard_library(rig, command):
    outcome = rig.cli(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert outcome.status == 0, outcome
    assert imported_by(outcome) - sys.stdlib_module_names == {"dlgt"}
    assert not imported_by(outcome) & HEAVY
    assert "json" not in imported_by(outcome)
