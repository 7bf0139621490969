"""What the daemon and a Harness know of each other."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol

import trio
from attrs import field, frozen

from dlgt.config.environment import find_executable
from dlgt.core.inputs import Signal
from dlgt.core.spec import Spec
from dlgt.process.reaper_link import ReaperLink
from dlgt.process.tree import ProcessTree
from dlgt.protocol.replies import Activity, Blocker, Capabilities, Models, Origin, Usage
from dlgt.protocol.requests import ListModels
from dlgt.terminal.output import Terminal


class HarnessError(Exception):
    """The Harness could not start, or has ended. The message is for the caller."""


class Unsupported(HarnessError):
    """Only once it had started could the Harness tell that it lacks what the launch needs."""


@frozen
class Conversation:
    """A provider conversation to continue, or with `fork` to copy under a new id."""

    id: str
    is_own: bool = False  # it is the Session's, and so from the Session's directory
    # Having no transcript may only mean that nothing was said yet.
    may_be_empty: bool = False
    fork: bool = False
    # With Ability.FORK_AT: copy only up to the end of this execution.
    up_to: int | None = None


@frozen
class Prompt:
    text: str = field(repr=False)
    # With Ability.TURN_MODEL: choices for this execution alone.
    model: str | None = None
    effort: str | None = None
    # What the budgets leave for it. The Session cancels it past that; a Harness may stop sooner.
    token_limit: int | None = None


@frozen
class Decision:
    """`text` is the reason for a denial, or the answer to a question."""

    allow: bool
    text: str | None = None


@frozen(eq=False)
class Request:
    """One thing that waits for an answer.

    `answer` is bound to exactly this request, so a late one cannot land on the next. Without it,
    only a person at `attach` can answer.
    """

    blocker: Blocker
    detail: Mapping[str, Any] = field(factory=dict)
    answer: Callable[[Decision], Awaitable[None]] | None = None
    # The blocker's summary before it was shortened for snapshots.
    summary: str | None = None


class Reporter(Protocol):
    """The Session, as its worker sees it."""

    @property
    def execution_seq(self) -> int: ...

    def signal(self, signal: Signal) -> None: ...

    def identify(self, provider_id: str, model: str | None) -> None:
        """Say which conversation is running. This comes before readiness, and on any change."""

    def begin(self, origin: Origin, prompt: str | None) -> None:
        """A turn has begun that dlgt did not deliver."""

    def hear(self, prompt: str) -> None:
        """The prompt of that turn, where it is known only after the turn has begun."""

    def block(self, request: Request) -> None:
        """This now waits, in place of any earlier one. `Resumed` says that none does."""

    def report(self, activity: Activity) -> None:
        """A message, a tool call or a tool's result of the active execution, for `follow`."""

    def meter(self, execution_seq: int, usage: Usage) -> None:
        """Give an execution's usage so far. Budgets watch it, and it may come after the result."""

    def take_notes(self) -> list[str]:
        """The notes that wait for the next model call. Each is given out once."""


@frozen(kw_only=True)
class Host:
    """The daemon, for a Harness whose Sessions share a process."""

    home: Path
    tasks: trio.Nursery
    link: ReaperLink


@frozen(kw_only=True)
class Workplace:
    """What any use of a CLI needs."""

    executable: str
    environment: Mapping[str, str] = field(repr=False)
    _directory: str
    processes: ProcessTree
    host: Host

    @property
    def directory(self) -> Path:
        """Private, made on first use, and removed afterwards."""
        (path := Path(self._directory)).mkdir(0o700, exist_ok=True)
        return path


OpenWorkplace = Callable[[], AbstractAsyncContextManager[Workplace]]


@frozen(kw_only=True)
class Site:
    """Everything that one launch of a Session is given."""

    spec: Spec
    resume: Conversation | None
    workplace: Workplace
    terminal: Terminal
    session: Reporter


class Worker(Protocol):
    """One launch of a Harness. Its methods run as tasks of the Session's task group."""

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        """Start, call `started` when a prompt can be taken, and raise `HarnessError` at the end."""

    async def deliver(self, prompt: Prompt) -> None:
        """Hand over the prompt, once. Signals say what becomes of it."""

    async def steer(self, text: str) -> bool:
        """Add to the active execution. False means that it had ended, and nothing was sent."""

    async def pass_notes(self) -> None:
        """There are notes to take, now or before the next model call."""

    async def interrupt(self) -> None:
        """End the active execution, with its commands and subagents."""

    async def has_background_work(self) -> bool:
        """Whether ending the idle Session's processes would lose a command or a schedule."""

    async def wind_down(self) -> None:
        """Do what must come before SIGTERM for a clean exit."""

    async def close(self) -> None:
        """Collect what the processes have left behind, now that they are gone."""

    def attachment_changed(self) -> None:
        """A person has attached or detached; `Terminal.attached` says which."""


class Harness(Protocol):
    """Subclass it, for the methods that have a default."""

    capabilities: Capabilities

    def executable(self, spec: Spec | None, environment: dict[str, str]) -> str:
        """The program's full path. Raises LAUNCH_FAILED if it is not installed."""
        return find_executable(self.capabilities.id, environment)

    def check_spec(self, spec: Spec, cache: Path) -> Spec:
        """Refuse what the CLI would not accept, and return the choices as they will apply."""

    def check_prompt(self, prompt: str) -> None:
        """Refuse text that this CLI would change."""

    def check_conversation_id(self, provider_id: str) -> None: ...

    def withheld(self, spec: Spec, environment: Mapping[str, str]) -> dict[str, str]:
        """The variables that its commands do not get, and that its Sessions' children need."""
        return {}

    async def forget(self, host: Host, provider_id: str) -> None:
        """A Session has been deleted. A vendor's own transcripts are not ours to delete."""
        await trio.lowlevel.checkpoint()

    def worker(self, site: Site) -> Worker: ...

    async def models(
        self, request: ListModels, cache: Path, open_workplace: OpenWorkplace
    ) -> Models: ...
