"""`skill`: the page that teaches an agent to delegate."""

import os
from pathlib import Path

from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation


def embedded_skill() -> bytes:
    return Path(__file__).with_name("SKILL.md").read_bytes()


def skill_paths() -> dict[str, Path]:
    """Where each calling agent looks for the skill."""
    homes = {
        "codex": os.environ.get("CODEX_HOME") or Path.home() / ".codex",
        "claude": os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude",
    }
    return {name: Path(home, "skills", "dlgt", "SKILL.md") for name, home in homes.items()}


def print_skill(invocation: Invocation, output: Output) -> None:
    output.write(embedded_skill())
