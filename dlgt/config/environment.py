"""The environment that a Harness is launched with. The client imports this on most calls."""

import os
lazy import shutil
lazy from collections.abc import Mapping

from dlgt.protocol.errors import DlgtError, invalid

_CLEAN_NAMES = ("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "LANG", "TZ")
_CLEAN_PREFIXES = ("LC_", "DLGT_")
# These describe the caller's terminal, and would make a TUI speak to that one and not to ours.
_TERMINAL_PREFIXES = (
    *("TERM_PROGRAM", "TERM_SESSION", "TMUX", "ZELLIJ", "KITTY_", "ITERM_", "WEZTERM_", "GHOSTTY_"),
    *("ALACRITTY_", "KONSOLE_", "VTE_VERSION", "WT_SESSION", "LC_TERMINAL"),
)
_TERMINAL_NAMES = ("STY", "COLUMNS", "LINES")
_SECRET_WORDS = ("KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL", "AUTH", "PROXY", "HEADERS")
# What git may need to reach the origin when the daemon looks for a release.
GIT_VARIABLES = (
    *("PATH", "XDG_CONFIG_HOME", "SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO"),
    *("SSL_CERT_FILE", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
)


class EnvironmentChoices:
    """One layer of choices: a Profile's, or the command line's."""

    def __init__(
        self, clean: bool, passed: list[str], assigned: dict[str, str], removed: list[str]
    ) -> None:
        self.clean = clean
        self.passed = passed
        self.assigned = assigned
        self.removed = removed


def snapshot(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """A copy, with `DLGT_*_BIN` made to hold in any directory."""
    return {
        name: os.path.abspath(value)
        if name.startswith("DLGT_") and name.endswith("_BIN") and "/" in value
        else value
        for name, value in environment.items()
    }


def compose(callers: dict[str, str], layers: list[EnvironmentChoices]) -> dict[str, str]:
    """Apply each layer in turn to the caller's environment, or to its minimal part."""
    environment = dict(callers)
    if any(layer.clean for layer in layers):
        environment = {
            name: value
            for name, value in callers.items()
            if name in _CLEAN_NAMES or name.startswith(_CLEAN_PREFIXES)
        }
    for layer in layers:
        environment |= {name: callers[name] for name in layer.passed if name in callers}
        environment |= layer.assigned
        for name in layer.removed:
            environment.pop(name, None)
    return environment


def parse_assignments(assignments: list[str]) -> dict[str, str]:
    pairs = [assignment.partition("=") for assignment in assignments]
    if not all(name and equals for name, equals, _ in pairs):
        raise invalid("--env takes KEY=VALUE")  # without quoting it: it may be a secret
    return {name: value for name, _, value in pairs}


def find_executable(name: str, environment: dict[str, str]) -> str:
    variable = f"DLGT_{name.upper()}_BIN"
    chosen = environment.get(variable)
    if found := shutil.which(chosen or name, path=environment.get("PATH", os.defpath)):
        return os.path.abspath(found)
    if chosen:
        message = f"{variable} does not name an executable"
        raise DlgtError("LAUNCH_FAILED", message, hint="give it a full path, or unset it")
    message = f"{name} is not on the launch environment's PATH"
    raise DlgtError("LAUNCH_FAILED", message, hint=f"install it, or set {variable}")


def is_installed(name: str) -> bool:
    try:
        return bool(find_executable(name, snapshot()))
    except DlgtError:
        return False


def for_our_terminal(environment: dict[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in environment.items()
        if name not in _TERMINAL_NAMES and not name.startswith(_TERMINAL_PREFIXES)
    }
    return kept | {"TERM": "xterm-256color"}


def hide_secrets(text: str, environment: dict[str, str]) -> str:
    """For a Harness's own words, where they become part of one of our errors."""
    for name, value in environment.items():
        if len(value) >= 8 and any(word in name.upper() for word in _SECRET_WORDS):
            text = text.replace(value, f"${name}")
    return text
