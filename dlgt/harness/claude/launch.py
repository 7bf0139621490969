"""The arguments, settings and environment that Claude Code is started with."""

import json
import os
import shlex
import uuid
from collections.abc import Mapping
from pathlib import Path

from dlgt.core.spec import Spec
from dlgt.harness.interface import HarnessError, Site
from dlgt.process.tree import Command
from dlgt.protocol.errors import invalid
from dlgt.protocol.replies import Approval

_MODES = {Approval.AUTO: "auto", Approval.MANUAL: "manual", Approval.FULL: "bypassPermissions"}
_BYPASS_FLAG = "dangerously-skip-permissions"
# Options that dlgt sets itself, or that would take away the TUI, its hooks or its transcript.
_MANAGED_OPTIONS = frozenset(
    [
        "settings",
        "session-id",
        "resume",
        "continue",
        "fork-session",
        "from-pr",
        "name",
        "model",
        "effort",
        "print",
        "bare",
        "bg",
        "background",
        "safe-mode",
        "input-format",
        "output-format",
        "no-session-persistence",
        "worktree",
        "tmux",
        "remote",
        "teleport",
        "help",
        "version",
    ]
)
_HTTP_HOOKS = (
    *("UserPromptSubmit", "Stop", "StopFailure", "SubagentStart"),
    *("MessageDisplay", "PreToolUse", "PostToolUse", "PostToolBatch"),
)
_LONGEST_REQUEST_SECONDS = 20 * 24 * 60 * 60  # its timers overflow at 24 days

# What a Claude Code that is our caller puts in its shell's environment.
_CALLERS_VARIABLES = frozenset(
    ["CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "AI_AGENT"]
    + [
        f"CLAUDE_CODE_{name}"
        for name in [
            "CHILD_SESSION",
            "SESSION_ID",
            "ENTRYPOINT",
            "SESSION_ATTENDED",
            "CHILD_NOTES_DIR",
            "EXECPATH",
            "MESSAGING_SOCKET",
            "MESSAGING_TOKEN",
            "SSE_PORT",
        ]
    ]
)
# These go in the settings too, since the `env` of the user's settings beats the environment.
_OVERRIDES = {
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1",  # `@name` would attach a file
    "CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN": "1",  # which has no scrollback
    "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "0",  # would also turn off status reports
    "CLAUDE_CODE_SIMPLE": "0",  # no hooks
    "CLAUDE_CODE_SAFE_MODE": "0",  # no hooks
    "CLAUDE_CODE_SKIP_PROMPT_HISTORY": "0",  # no transcript
}


def config_directory(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or home(environment) / ".claude")


def home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def check_options(options: tuple[str, ...]) -> None:
    for option in options:
        if (key := option.partition("=")[0]) in _MANAGED_OPTIONS:
            raise invalid(f"the Harness option {key} is managed by dlgt")


def _chosen_mode(spec: Spec) -> str | None:
    """The permission mode that Harness options ask for, which replaces that of `approval`."""
    options = dict(option.split("=", 1) for option in spec.options)
    if options.get(_BYPASS_FLAG) == "true":
        return _MODES[Approval.FULL]
    return options.get("permission-mode")


def approval_of(spec: Spec) -> Approval:
    if (mode := _chosen_mode(spec)) is None:
        return spec.approval
    return next((level for level, name in _MODES.items() if name == mode), Approval.MANUAL)


def _option_arguments(spec: Spec) -> list[str]:
    arguments = [f"--permission-mode={_chosen_mode(spec) or _MODES[spec.approval]}"]
    for option in spec.options:
        key, _, value = option.partition("=")
        if key not in ("permission-mode", _BYPASS_FLAG):
            # An option that takes no value is "unknown" when it is given one.
            arguments.append(f"--{option}" if value else f"--{key}")
    return arguments


def _conversation_arguments(site: Site) -> list[str]:
    if site.resume is None:
        return [f"--session-id={uuid.uuid4()}"]
    projects = config_directory(site.workplace.environment) / "projects"
    transcript = next(projects.glob(f"*/{site.resume.id}.jsonl"), None)
    if site.resume.may_be_empty and not (transcript and _has_messages(transcript)):
        if transcript:  # Claude Code would neither resume it nor use its id again
            transcript.unlink()
        return [f"--session-id={site.resume.id}"]
    return [f"--resume={_copy(transcript) if site.resume.fork else site.resume.id}"]


def _has_messages(transcript: Path) -> bool:
    """One that was killed early has only its title and mode."""
    with transcript.open("rb") as lines:
        return any(b'"parentUuid"' in line or b'"promptId"' in line for line in lines)


def _copy(transcript: Path | None) -> str:
    """With --fork-session nothing is written until the first prompt, so a stop would lose it."""
    if transcript is None:
        raise HarnessError("Claude Code has no transcript of that conversation")
    new_id = str(uuid.uuid4())
    old, new = (f'"sessionId":"{name}"'.encode() for name in (transcript.stem, new_id))
    descriptor = os.open(transcript.with_stem(new_id), os.O_WRONLY | os.O_CREAT, 0o600)
    with transcript.open("rb") as source, open(descriptor, "wb") as copy:
        copy.writelines(line.replace(old, new) for line in source if line.endswith(b"\n"))
    return new_id


def _restricts_hook_urls(site: Site) -> bool:
    """Such lists are merged, so ours may only be given where the user already has one."""
    project = site.spec.cwd / ".claude"
    user = config_directory(site.workplace.environment) / "settings.json"
    files = (user, project / "settings.json", project / "settings.local.json")
    return any(file.is_file() and b'"allowedHttpHookUrls"' in file.read_bytes() for file in files)


def prepare_command(site: Site, hook_url: str, secret: str, fifo: Path, editor: Path) -> Command:
    """Write the launch's settings file, and return the command that uses it."""
    spec, workplace = site.spec, site.workplace
    # Claude Code splits VISUAL at quotes by its own rules, so the path goes in a variable.
    visual = """/bin/sh -c '. "$DLGT_EDITOR_SCRIPT"' sh"""
    overrides = _OVERRIDES | {"VISUAL": visual, "DLGT_EDITOR_SCRIPT": str(editor)}
    over_http: dict[str, object] = {
        "type": "http",
        "url": hook_url,
        "headers": {"Authorization": secret},
    }
    to_fifo: dict[str, object] = {"type": "command", "command": f"cat > {shlex.quote(str(fifo))}"}
    hooks = dict.fromkeys(_HTTP_HOOKS, over_http) | {"SessionStart": to_fifo}  # not sent by HTTP
    hooks["PermissionRequest"] = over_http | {"timeout": _LONGEST_REQUEST_SECONDS}
    settings: dict[str, object] = {
        "hooks": {event: [{"hooks": [hook]}] for event, hook in hooks.items()},
        "disableAllHooks": False,
        "statusLine": to_fifo,  # the only place where cost is reported while it runs
        "editorMode": "normal",  # in vim mode one Esc does not cancel
        "skipDangerousModePermissionPrompt": spec.approval is Approval.FULL,
        "env": overrides,
    }
    if _restricts_hook_urls(site):
        settings["allowedHttpHookUrls"] = [hook_url]
    settings_file = workplace.directory / "settings.json"
    settings_file.write_text(json.dumps(settings))

    argv = [workplace.executable, f"--settings={settings_file}", f"--name={spec.title}"]
    argv += _conversation_arguments(site) + _option_arguments(spec)
    argv += [f"--model={spec.model}"] if spec.model else []
    argv += [f"--effort={spec.effort}"] if spec.effort else []
    argv += ["--setting-sources=user", "--strict-mcp-config"] if spec.confined else []
    if spec.instructions:
        (instructions := workplace.directory / "instructions").write_bytes(
            spec.instructions.encode()
        )
        argv.append(f"--append-system-prompt-file={instructions}")
    inherited = {k: v for k, v in workplace.environment.items() if k not in _CALLERS_VARIABLES}
    own_editor = inherited.get("DLGT_EDITOR") or inherited.get("VISUAL") or inherited.get("EDITOR")
    return Command(argv, spec.cwd, inherited | overrides | {"DLGT_EDITOR": own_editor or "vi"})
