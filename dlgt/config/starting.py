"""The starting config file. It names no exact model, since those go out of date."""

import json
from collections.abc import Collection

_HEAD = """\
# dlgt's configuration. After a change, run `dlgt config check` and then `dlgt setup`.

# sleep_after = "10m"   # end an idle Session's processes until it is next needed
# max_depth = 2         # how deep workers may delegate in their turn

# The roster is the Profiles that have `use_when`. A calling agent picks one by those words, so
# keep them few and distinct. `dlgt models` lists the models and their efforts.
"""
_CALLERS = """
# What differs for one calling agent. A binding replaces harness, model and effort together.
# A caller may also have `prepend` and `append`: your own text, before and after its roster.
"""
# For each Profile: its comment, its words, and its bindings from the most wanted to the least.
_ROSTER: dict[str, tuple[str, dict[str, str], dict[str, dict[str, str]]]] = {
    "review": (
        "Never the caller's own vendor, whose blind spots it would share.",
        {
            "use_when": "a finished change should be checked for bugs by another vendor's model",
            "dont_use_when": "the change is trivial, or a linter or the tests can answer",
        },
        {
            "codex": {"effort": "xhigh"},
            "claude": {"model": "opus", "effort": "xhigh"},
            "grok": {"effort": "high"},
            "gemini": {},
        },
    ),
    "second-opinion": (
        "Another vendor too, with its strongest model.",
        {
            "use_when": "you are stuck, or a design decision is costly to reverse",
            "dont_use_when": "reading the code or the docs would settle it",
        },
        {
            "claude": {"model": "best", "effort": "high"},
            "codex": {"effort": "xhigh"},
            "grok": {"effort": "high"},
            "gemini": {},
        },
    ),
    "search-x": (
        "Only Grok can do this.",
        {
            "use_when": "you need current posts from X (Twitter)",
            "instructions": "Give the URL of each post that you rely on.",
        },
        {"grok": {}},
    ),
}
VENDORS = tuple(_ROSTER["review"][2])


def starting_config(installed: Collection[str]) -> str:
    profiles = ""
    bound: dict[str, str] = {}
    excluded: dict[str, list[str]] = {}
    for name, (comment, words, choices) in _ROSTER.items():
        bindings = [{"harness": h, **choice} for h, choice in choices.items() if h in installed]
        if not bindings:
            continue
        lines = "\n".join(_assignments(bindings[0] | words))
        profiles += f"\n# {comment}\n[profiles.{name}]\n{lines}\n"
        own = bindings[0]["harness"]
        if others := bindings[1:]:
            binding = f"profiles.{name} = {{ {', '.join(_assignments(others[0]))} }}\n"
            bound[own] = bound.get(own, "") + binding
        else:
            excluded.setdefault(own, []).append(name)
    callers = [
        f"[callers.{caller}]\n{bound.get(caller, '')}"
        + (f"exclude = {json.dumps(excluded[caller])}\n" if caller in excluded else "")
        for caller in sorted({*bound, *excluded})
    ]
    return _HEAD + profiles + _CALLERS + "\n".join(callers)


def _assignments(table: dict[str, str]) -> list[str]:
    return [f"{key} = {json.dumps(value)}" for key, value in table.items()]
