"""The agents that `setup` teaches to call dlgt: where each keeps its files, and how it waits."""

import os
from pathlib import Path
from typing import NamedTuple


class Caller(NamedTuple):
    title: str
    home_variable: str
    home_name: str
    # Its global instructions: the first of these that has any text, or else the last.
    file_names: tuple[str, ...]
    how_to_wait: str

    @property
    def home(self) -> Path:
        return Path(os.environ.get(self.home_variable) or Path.home() / self.home_name).absolute()

    @property
    def skill(self) -> Path:
        return self.home / "skills" / "dlgt" / "SKILL.md"

    @property
    def files(self) -> list[Path]:
        return [self.home / name for name in self.file_names]


CALLERS = {
    "claude": Caller(
        "Claude Code",
        "CLAUDE_CONFIG_DIR",
        ".claude",
        ("CLAUDE.md",),
        "as a Bash call with run_in_background. You are notified when it ends, so go on with"
        " other work or end your turn",
    ),
    "codex": Caller(
        "Codex",
        "CODEX_HOME",
        ".codex",
        ("AGENTS.override.md", "AGENTS.md"),  # 0.177.4 reads only one of them
        "in one exec_command call. Nothing notifies you, so while it runs, wait on that same call"
        " with write_stdin and the longest yield",
    ),
    "grok": Caller(
        "Grok",
        "GROK_HOME",
        ".grok",
        ("AGENTS.md",),
        "as a run_terminal_command call with background set. You are notified when it ends, so"
        " go on with other work or end your turn",
    ),
}
