"""`run`, `new`, `send`, `restart` and `fork`."""

import os
import sys

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.cli.table import CHOICES, LAUNCH
from dlgt.config.environment import EnvironmentChoices, compose, parse_assignments, snapshot
from dlgt.paths import current_directory
from dlgt.protocol.errors import invalid
from dlgt.protocol.limits import MAX_PROMPT_CHARACTERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dlgt.config.profiles import Profile

_MAX_PROMPT_BYTES = 4 * MAX_PROMPT_CHARACTERS + len(b"\xef\xbb\xbf")


def new(invocation: Invocation, output: Output) -> None:
    params = new_session(invocation)
    if params["harness"] is None:
        raise invalid("new needs --harness, or a --profile that has one")
    relay(invocation, output, "session.create", **params, **_prompt(invocation))


def run(invocation: Invocation, output: Output) -> None:
    if invocation.has("--session") and invocation.has("--profile"):
        raise invalid("--profile is for a new Session")
    params = new_session(invocation) | _prompt(invocation)
    params |= {"session": invocation.text("--session"), "keep": invocation.has("--keep")}
    params |= {
        "detach": invocation.has("--detach"),
        "timeout_ms": invocation.milliseconds("--timeout"),
    }
    if output.is_human and not invocation.has("--detach"):
        from dlgt.cli.follow import run_live

        run_live(invocation, output, params)
    else:
        relay(invocation, output, "session.run", **params)


def send(invocation: Invocation, output: Output) -> None:
    params: dict[str, object] = {
        "session": invocation.argument(),
        "delivery": invocation.text("--delivery"),
        "execution": invocation.number("--execution"),
        "model": invocation.text("--model"),
        "effort": invocation.text("--effort"),
    }
    if invocation.has("--resume"):
        params |= {"resume": True} | _choices(invocation, {}) | _launch(invocation, [])
    elif given := [option.flag for option in CHOICES + LAUNCH if invocation.has(option.flag)]:
        raise invalid(f"{given[0]} is accepted only with --resume")
    params |= _prompt(invocation)
    relay(invocation, output, "session.send", correlation_id=params["request_id"], **params)


def restart(invocation: Invocation, output: Output) -> None:
    params = _launch(invocation, [])
    relay(invocation, output, "session.restart", session=invocation.argument(), **params)


def fork(invocation: Invocation, output: Output) -> None:
    params = {name: invocation.text(f"--{name}") for name in ("title", "alias")}
    relay(
        invocation,
        output,
        "session.fork",
        session=invocation.argument(),
        request_id=invocation.text("--request-id"),
        cwd=_cwd(invocation),
        at=invocation.number("--at"),
        **params,
        **_launch(invocation, []),
    )


def read_text(path: str) -> str:
    """A text file that a user has named, no longer than a prompt may be."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_PROMPT_CHARACTERS + 1)
    except OSError as error:
        raise invalid(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise invalid(f"{path}: is not UTF-8; save it in that encoding") from None
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise invalid(f"{path}: is longer than {MAX_PROMPT_CHARACTERS:,} characters")
    return text


def _instructions(invocation: Invocation, profile: "Profile") -> str | None:
    file = invocation.text("--instructions-file")
    parts = profile.get("instructions"), file and read_text(file), invocation.text("--instructions")
    return "\n\n".join(part.strip() for part in parts if part and part.strip()) or None


def _cwd(invocation: Invocation) -> str | None:
    if (cwd := invocation.text("--cwd")) is None:
        return None
    if not os.path.isdir(cwd):
        raise invalid(f"--cwd {cwd[:500]!r} does not exist, or is not a directory")
    return os.path.realpath(cwd if os.path.isabs(cwd) else f"{current_directory()}/{cwd}")


def _prompt(invocation: Invocation) -> dict[str, object]:
    if invocation.has("--stdin") == bool(invocation.prompt_words):
        raise invalid("give the prompt either after -- or with --stdin")
    if invocation.prompt_words:
        prompt = " ".join(invocation.prompt_words)
    else:
        data = sys.stdin.buffer.read(_MAX_PROMPT_BYTES + 1) if sys.stdin else b""
        # The daemon says where a byte is not UTF-8.
        prompt = data.decode(errors="surrogateescape").removeprefix("\ufeff")
    if len(prompt) > MAX_PROMPT_CHARACTERS:
        raise invalid(f"prompt is longer than {MAX_PROMPT_CHARACTERS:,} characters")
    return {"prompt": prompt, "request_id": invocation.text("--request-id")}


def new_session(invocation: Invocation) -> dict[str, object]:
    profile: Profile = {}
    layers = []
    if (name := invocation.text("--profile")) is not None:
        from dlgt.config.profiles import environment_choices, find_profile

        profile = find_profile(name)
        layers.append(environment_choices(profile))
    return {
        "title": invocation.text("--title"),
        "alias": invocation.text("--alias"),
        "profile": name,
        "worktree": invocation.text("--worktree"),
        "harness": _chosen(invocation, profile, "harness"),
        **_choices(invocation, profile),
        **_launch(invocation, layers),
    }


def _chosen(invocation: Invocation, profile: "Profile", key: str) -> object:
    return invocation.text(f"--{key}") if invocation.has(f"--{key}") else profile.get(key)


def _choices(invocation: Invocation, profile: "Profile") -> dict[str, object]:
    approval, auto_approve = invocation.text("--approval"), None
    if invocation.has("--no-auto-approve"):
        auto_approve = False
    elif approval is None:
        approval, auto_approve = profile.get("approval"), profile.get("auto_approve")
    options = profile.get("harness_options", []) + invocation.all("--harness-option")
    options += [
        f"{key}={value}" for key in ("tools", "approve") for value in invocation.all(f"--{key}")
    ]
    return {
        "model": _chosen(invocation, profile, "model"),
        "effort": _chosen(invocation, profile, "effort"),
        "cwd": _cwd(invocation),
        "caller_cwd": None if invocation.has("--cwd") else current_directory(),
        "approval": approval,
        "auto_approve": auto_approve,
        "harness_options": options,
        "instructions": _instructions(invocation, profile),
        "budget_tokens": invocation.number("--budget-tokens"),
        "turn_budget_tokens": invocation.number("--turn-budget-tokens"),
        "time_limit_ms": invocation.milliseconds("--time-limit"),
        "keep_turns": invocation.number("--keep-turns"),
    }


def _launch(invocation: Invocation, layers: list[EnvironmentChoices]) -> dict[str, object]:
    explicit = EnvironmentChoices(
        invocation.has("--clean-env"),
        invocation.all("--pass-env"),
        parse_assignments(invocation.all("--env")),
        invocation.all("--unset-env"),
    )
    return {
        "startup_timeout_ms": invocation.milliseconds("--startup-timeout"),
        "environment": compose(snapshot(), [*layers, explicit]),
    }
