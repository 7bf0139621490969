"""The names of the Harnesses, known without asking a daemon."""

lazy from importlib.metadata import entry_points

BUILT_IN_HARNESSES = ("codex", "claude", "grok", "opencode", "gemini", "api")
# As a caller, it stands for a person or a script: the Profile with no binding applied.
NO_CALLER = "none"


def harness_names(configured: dict[str, dict[str, object]], wanted: object = None) -> list[str]:
    """Other packages' are slow to list, so they are left out if `wanted` is found without them."""
    names = [*BUILT_IN_HARNESSES, *(name for name in configured if "command" in configured[name])]
    if wanted not in names:
        names += entry_points(group="dlgt.harnesses").names
    return list(dict.fromkeys(names))
