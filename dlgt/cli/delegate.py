"""`run`, `new`, `send`, `restart` and `fork`."""

import sys

from dlgt.cli.calls import relay
from dlgt.cli.output import Output
from dlgt.cli.parser import Invocation
from dlgt.cli.table import CHOICES, LAUNCH
from dlgt.config.environment import parse_assignments
from dlgt.config.launch import expand
from dlgt.paths import Paths
from dlgt.protocol.errors import invalid
from dlgt.protocol.limits import MAX_PROMPT_CHARACTERS
lazy from dlgt.cli.follow import run_live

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
        params |= _expanded(invocation, "session.send", resume=True, **_choices(invocation))
    elif given := [option.flag for option in CHOICES + LAUNCH if invocation.has(option.flag)]:
        raise invalid(f"{given[0]} is accepted only with --resume")
    params |= _prompt(invocation)
    relay(invocation, output, "session.send", correlation_id=params["request_id"], **params)


def restart(invocation: Invocation, output: Output) -> None:
    params = _expanded(invocation, "session.restart")
    relay(invocation, output, "session.restart", session=invocation.argument(), **params)


def fork(invocation: Invocation, output: Output) -> None:
    params = {name: invocation.text(f"--{name}") for name in ("title", "alias")}
    relay(
        invocation,
        output,
        "session.fork",
        session=invocation.argument(),
        request_id=invocation.text("--request-id"),
        at=invocation.number("--at"),
        **params,
        **_expanded(invocation, "session.fork"),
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
    names = ("title", "alias", "profile", "caller", "worktree", "harness")
    named = {name: invocation.text(f"--{name}") for name in names}
    return {"harness": None} | _expanded(
        invocation, "session.create", **named, **_choices(invocation)
    )


def _choices(invocation: Invocation) -> dict[str, object]:
    tools = [
        f"{key}={value}" for key in ("tools", "approve") for value in invocation.all(f"--{key}")
    ]
    file = invocation.text("--instructions-file")
    instructions = file and read_text(file), invocation.text("--instructions")
    return {
        **{name: invocation.text(f"--{name}") for name in ("model", "effort", "approval")},
        "auto_approve": False if invocation.has("--no-auto-approve") else None,
        "harness_options": invocation.all("--harness-option") + tools,
        "instructions": "\n\n".join(part.strip() for part in instructions if part),
        "budget_tokens": invocation.number("--budget-tokens"),
        "turn_budget_tokens": invocation.number("--turn-budget-tokens"),
        "time_limit_ms": invocation.milliseconds("--time-limit"),
        "keep_turns": invocation.number("--keep-turns"),
    }


def _expanded(invocation: Invocation, method: str, **options: object) -> dict[str, object]:
    """With the options of every launch, and what the Profile and this process add."""
    launch = {
        "cwd": invocation.text("--cwd"),
        "startup_timeout_ms": invocation.milliseconds("--startup-timeout"),
        "clean_env": invocation.has("--clean-env"),
        "pass_env": invocation.all("--pass-env"),
        "env": parse_assignments(invocation.all("--env")),
        "unset_env": invocation.all("--unset-env"),
    }
    return expand(method, options | launch, Paths.from_environment())
