"""`config`: writing, editing and checking the config file."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from dlgt.cli import calls
from dlgt.cli.dialogue import ask, is_a_person
from dlgt.cli.human import say
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.client.connection import result_of
from dlgt.config.environment import is_installed, snapshot
from dlgt.config.file import Table, load_config, parse_config, read_bytes, read_text
from dlgt.config.profiles import bindings_by_key, roster_for
from dlgt.config.rewriting import rewrite
from dlgt.config.starting import VENDORS, starting_config
from dlgt.config.syncing import differences, synced
from dlgt.paths import config_path
from dlgt.protocol.efforts import refusal_of_effort
from dlgt.protocol.errors import DlgtError, invalid
lazy from dlgt.config.editing import edited  # only this needs tomlkit

_NEXT_STEP = {"hint": "run `dlgt setup` to tell your agents"}
_LARGEST_USEFUL_ROSTER = 8


def config(invocation: Invocation, output: Output) -> None:
    action, path = invocation.arguments[0], Path(config_path())
    for flag, owner in (("--force", "init"), ("--dry-run", "sync-defaults")):
        if invocation.has(flag) and action != owner:
            raise invalid(f"{flag} is accepted only with {owner}")
    match action:
        case "init":
            fields = _init(path, force=invocation.has("--force"))
        case "edit":
            output.is_human |= is_a_person()
            fields = _edit(path)
        case "check":
            fields = _check(path, invocation)
        case _:
            fields = _sync(path, dry_run=invocation.has("--dry-run"))
    output.succeed({"path": str(path), **fields})


def _defaults() -> str:
    return starting_config([name for name in VENDORS if is_installed(name)])


def _given_defaults(path: Path) -> Path:
    """The defaults that the file was last given, by which the user's changes are known."""
    return path.with_name(f"{path.name}.defaults")


def _init(path: Path, *, force: bool) -> Table:
    text, fields = _defaults(), {}
    contents = dict.fromkeys((path, _given_defaults(path)), text.encode())
    if path.exists() and not force:
        raise invalid(f"{path} exists", hint="use `config sync-defaults`, or --force to replace it")
    if (earlier := read_bytes(str(path))) not in (None, text.encode()):
        fields["backup"] = f"{path}.bak"
        contents = {Path(fields["backup"]): earlier or b""} | contents
    rewrite(contents)
    roster = list(roster_for(parse_config(text, str(path)), None))
    none = {"hint": f"none of {', '.join(VENDORS)} is on PATH; then run `config sync-defaults`"}
    return {"roster": roster, **fields, **(_NEXT_STEP if roster else none)}


def _edit(path: Path) -> Table:
    """The editor gets a copy, so that no launch ever meets a half-made file."""
    if not is_a_person():
        raise invalid("config edit needs a terminal", hint=f"edit {path}, and run `config check`")
    original, defaults = read_bytes(str(path)), _defaults().encode()
    handle, name = tempfile.mkstemp(prefix="dlgt-config-", suffix=".toml")
    with open(handle, "wb") as file:
        file.write(defaults if original is None else original)
    try:
        _edit_until_valid(name)
        if read_bytes(str(path)) != original:
            raise invalid(f"{path} was changed by something else meanwhile")
        if changed := (content := read_bytes(name)) != original:
            rewrite(
                {path: content} | ({_given_defaults(path): defaults} if original is None else {})
            )
    except DlgtError as error:
        raise invalid(error.message, hint=f"nothing was saved; your draft is {name}") from None
    os.unlink(name)
    return {"changed": changed, **(_NEXT_STEP if changed else {})}


def _edit_until_valid(draft: str) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    while True:
        if status := subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', "sh", draft]):
            raise invalid(f"the editor ({editor}) exited with status {status}")
        if (text := read_text(draft)) is None:
            raise invalid("the editor deleted the file")
        try:
            parse_config(text, "the draft")
            return
        except DlgtError as error:
            say(error.message)
            if ask("Edit it again? [Y/n] ").lower().startswith("n"):
                raise


def _check(path: Path, invocation: Invocation) -> Table:
    if not path.exists():
        raise DlgtError("NOT_FOUND", f"there is no {path}", hint="dlgt config init")
    config = load_config(str(path))
    roster, warnings = list(roster_for(config, None)), []
    if len(roster) > _LARGEST_USEFUL_ROSTER:
        warnings.append(f"a roster of {len(roster)} is hard for an agent to choose from")
    efforts: dict[str, dict[str, list[str]]] = {}
    for key, binding in bindings_by_key(config).items():
        harness, model, effort = binding.get("harness"), binding.get("model"), binding.get("effort")
        if harness in VENDORS and not is_installed(harness):
            warnings.append(f"{key}.harness: {harness} is not on PATH")
        elif harness and model and effort:
            if harness not in efforts:
                efforts[harness] = _efforts_by_model(harness, invocation, warnings)
            if reason := refusal_of_effort(model, effort, efforts[harness].get(model)):
                raise invalid(f"{path}: {key}.effort: {reason}")
    return {"roster": roster, "warnings": warnings}


def _efforts_by_model(
    harness: str, invocation: Invocation, warnings: list[str]
) -> dict[str, list[str]]:
    params = {"harness": harness, "include_hidden": True, "environment": snapshot()}
    try:
        models = result_of(json.loads(calls.ask(invocation, "model.list", **params)[1]))["models"]
    except DlgtError as error:
        warnings.append(f"the efforts of {harness} were not checked: {error.message}")
        return {}
    return {model["id"]: model["efforts"] for model in models if "efforts" in model}


def _sync(path: Path, *, dry_run: bool) -> Table:
    if (text := read_text(str(path))) is None:
        raise DlgtError("NOT_FOUND", f"there is no {path}", hint="dlgt config init")
    before, old = parse_config(text, str(path)), load_config(str(_given_defaults(path)))
    defaults = _defaults()
    after, kept, given = synced(before, old, parse_config(defaults, "the defaults"))
    contents = {_given_defaults(path): edited("", {}, given).encode()} if given != old else {}
    if changes := list(differences(before, after)):
        text = edited(text, before, after)
        if list(differences(parse_config(text, f"{path}, once synced"), after)):
            raise DlgtError(
                "UNSUPPORTED", f"{path} has a layout that cannot be kept", changes=changes
            )
        contents = {path: text.encode()} | contents
    if not dry_run:
        rewrite(contents)
    advice = _NEXT_STEP if changes and not dry_run else {}
    return {"changes": changes, "kept": kept, "dry_run": dry_run, **advice}
