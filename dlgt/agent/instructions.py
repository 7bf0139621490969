"""The system prompt: who the agent is, and what the workspace and the user have written for it."""

import contextlib
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import yaml

from dlgt.agent.files import read_start
from dlgt.agent.settings import Settings

MAX_FILE_BYTES = 32 * 1024
MAX_TOTAL_CHARACTERS = 96 * 1024
_MAX_LISTED = 200
_MAX_FRONT_MATTER_BYTES = 4096
_MAX_DESCRIPTION_CHARACTERS = 1024

_PREAMBLE = """\
You are a coding agent, working in {cwd}. Another program gave you this task, and nobody is there
to answer questions. Do the work, check it, and end with a message that stands by itself: only
your last message is passed on."""
_DELEGATION = """\
To hand work to another agent, run `dlgt run --harness api --model {model} -- 'PROMPT'` in the
shell. `dlgt skill` explains the rest."""


def compose_system(settings: Settings) -> str:
    """Blocks on the file system. What is nearest to the workspace comes last, and is cut last."""
    sections, room = [], MAX_TOTAL_CHARACTERS
    for section in _sections(settings.cwd, settings.environment.get("HOME")):
        if len(section) <= room:
            sections.append(section)
            room -= len(section)
    delegation = _DELEGATION.format(model=shlex.quote(settings.model))
    parts = [
        _PREAMBLE.format(cwd=settings.cwd),
        delegation if "shell" in settings.options.tools else None,
        *reversed(sections),
        settings.instructions,
    ]
    return "\n\n".join(filter(None, parts))


def _sections(cwd: Path, home: str | None) -> Iterator[str]:
    # Plain strings, since most of these places hold nothing and this runs for each launch.
    places = [(str(path), f"{path}/.agents") for path in (cwd, *cwd.parents)]
    if home and (own := f"{os.path.realpath(home)}/.agents") not in dict(places).values():
        places.append(("", own))
    skill_names: set[str] = set()
    for directory, agents in places:
        if directory and os.path.isfile(f"{directory}/AGENTS.md"):
            yield from _quoted("Instructions", Path(directory, "AGENTS.md"))
        if os.path.isdir(agents):
            yield from _quoted("Instructions", Path(agents, "AGENTS.md"))
            yield from _skills(Path(agents, "skills"), skill_names)
            memory = Path(agents, "memory")
            for index in (memory / "MEMORY.md", *_listed(memory, "*/MEMORY.md")):
                yield from _quoted("Memory index", index)


def _listed(directory: Path, pattern: str) -> list[Path]:
    try:
        return sorted(directory.glob(pattern))[:_MAX_LISTED]
    except OSError:
        return []


def _read(path: Path, count: int) -> bytes:
    try:
        return read_start(path, count)
    except OSError, ValueError:
        return b""


def _as_text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").strip()


def _quoted(title: str, path: Path) -> Iterator[str]:
    data = _read(path, MAX_FILE_BYTES + 1)
    if data.strip() and b"\0" not in data:
        rest = "\n[The file goes on.]" if len(data) > MAX_FILE_BYTES else ""
        yield f"# {title} from {path}\n\n{_as_text(data[:MAX_FILE_BYTES])}{rest}"


def _skills(directory: Path, seen: set[str]) -> Iterator[str]:
    """A nearer skill hides one of the same name."""
    lines = []
    for path in _listed(directory, "*/SKILL.md"):
        if (name := path.parent.name) not in seen:
            seen.add(name)
            lines.append(f"- {name} ({path}): {_description(path)}")
    if lines:
        yield "# Skills: read a skill's file when its description fits\n\n" + "\n".join(lines)


def _description(path: Path) -> str:
    text = _as_text(_read(path, _MAX_FRONT_MATTER_BYTES))
    with contextlib.suppress(yaml.YAMLError, RecursionError, ValueError):
        front = yaml.safe_load(text[3:].partition("\n---")[0]) if text.startswith("---") else None
        if isinstance(front, dict) and isinstance(description := front.get("description"), str):
            return " ".join(description.split())[:_MAX_DESCRIPTION_CHARACTERS]
    return "no description"
