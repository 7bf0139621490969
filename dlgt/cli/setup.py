"""`setup`: giving each calling agent the skill and its roster."""

import contextlib
import os
import re
from pathlib import Path

from dlgt.cli.dialogue import ask, is_a_person
from dlgt.cli.human import say
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.cli.skill import embedded_skill
from dlgt.config.block import text_of_block, with_block, without_block
from dlgt.config.callers import CALLERS
from dlgt.config.environment import is_installed
from dlgt.config.file import Table, load_config, read_bytes
from dlgt.config.profiles import roster_for
from dlgt.config.rewriting import rewrite
from dlgt.config.roster import callers_in, section
from dlgt.protocol.errors import DlgtError, invalid, nearest

Contents = dict[Path, bytes | None]

_MAX_MIB = 16


def setup(invocation: Invocation, output: Output) -> None:
    is_removing, dry_run = invocation.has("--remove"), invocation.has("--dry-run")
    config = None if is_removing else load_config()
    chosen = _choose(invocation, output)
    planned = _plan(chosen, config)
    files = [
        {"path": str(path), "action": _action(_read(path), content)}
        for path, content in planned.items()
    ]
    if not dry_run:
        rewrite({path: content for path, content in planned.items() if content != _read(path)})
        for name in chosen if is_removing else ():
            with contextlib.suppress(OSError):  # unless there is more in it
                CALLERS[name].skill.parent.rmdir()
    advice = {}
    if config is not None and not roster_for(config, None):
        advice["hint"] = "the roster is empty; run `dlgt config init`, and then this again"
    output.succeed({"callers": chosen, "files": files, "dry_run": dry_run, **advice})


def is_roster_current(name: str) -> bool | None:
    """None if that caller has not been given one."""
    if not any(b"<dlgt-roster " in (_read(path) or b"") for path in CALLERS[name].files):
        return None
    planned = _plan([name], load_config())
    return all(planned.get(path) == _read(path) for path in CALLERS[name].files if path in planned)


def _plan(chosen: list[str], config: Table | None) -> Contents:
    """What each of their files should hold, or None if it should not be. No config removes."""
    planned: Contents = {}
    seen = set()
    for name in chosen:
        planned[CALLERS[name].skill] = None if config is None else embedded_skill()
        for path in CALLERS[name].files:
            if (real := os.path.realpath(path)) in seen:
                continue
            seen.add(real)
            try:
                content = _planned_instructions(path, chosen, config)
            except ValueError as error:
                raise invalid(f"{path}: {error}", hint="nothing was written") from None
            if content is not None or path.exists():
                planned[path] = content
    return planned


def _planned_instructions(path: Path, chosen: list[str], config: Table | None) -> bytes | None:
    """Links can make it several callers' file; the block then has a section for each."""
    content, real = _read(path), os.path.realpath(path)
    readers = [name for name in CALLERS if os.path.realpath(_instructions_of(name)) == real]
    present = set(callers_in(text_of_block(content or b"")))
    wanted = present - set(chosen) if config is None else present | set(chosen)
    if names := [name for name in readers if name in wanted]:
        config = load_config() if config is None else config
        return with_block(content, "\n".join(section(config, name) for name in names))
    if content is None:
        return None
    rest = without_block(content)
    return b"" if rest is None and path.is_symlink() else rest


def _instructions_of(name: str) -> Path:
    *preferred, usual = CALLERS[name].files
    return next((path for path in preferred if (_read(path) or b"").strip()), usual)


def _read(path: Path) -> bytes | None:
    return read_bytes(str(path), _MAX_MIB)


def _action(before: bytes | None, after: bytes | None) -> str:
    if before == after:
        return "unchanged"
    return "created" if before is None else "deleted" if after is None else "updated"


def _choose(invocation: Invocation, output: Output) -> list[str]:
    if invocation.has("--harness"):
        if invocation.has("--all"):
            raise invalid("give either --harness or --all")
        return _names(",".join(invocation.all("--harness")))
    if invocation.has("--all"):
        return list(CALLERS)
    usual = [name for name in CALLERS if invocation.has("--remove") or is_installed(name)]
    if is_a_person():
        output.is_human = True
        return _offer(usual, "Remove dlgt from" if invocation.has("--remove") else "Set up")
    if not usual:
        raise invalid(f"none of {', '.join(CALLERS)} is on PATH", hint="choose with --harness")
    return usual


def _offer(usual: list[str], verb: str) -> list[str]:
    for name in CALLERS:
        say(f"  {name:<8}{_instructions_of(name)}{'' if is_installed(name) else '  (not on PATH)'}")
    while True:
        try:
            return _names(ask(f"{verb} which? [{', '.join(usual)}] ") or ",".join(usual))
        except DlgtError as error:
            say(error.message)


def _names(text: str) -> list[str]:
    for name in (names := re.findall(r"[^,\s]+", text) or [""]):
        if name not in CALLERS:
            raise invalid(f"setup does not know {name[:40]!r}{nearest(name[:40], list(CALLERS))}")
    return [name for name in CALLERS if name in names]
