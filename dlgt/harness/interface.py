"""What the daemon and a Harness know of each other."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

import trio
from attrs import field, frozen

from dlgt.core.inputs import Signal
from dlgt.process.tree import ProcessTree
from dlgt.protocol.replies import Approval, Capabilities, Models, Usage
from dlgt.protocol.requests import ListModels
from dlgt.terminal.output import Terminal


class HarnessError(Exception):
    """The Harness could not start, or has ended. The message is for the caller."""


@frozen(kw_only=True)
class Spec:
    """What was chosen for a Session. It holds for every launch of it."""

    title: str
    cwd: Path
    model: str | None = None
    effort: str | None = None
    approval: Approval = Approval.AUTO
    options: tuple[str, ...] = ()


@frozen
class Conversation:
    """A provider conversation to continue."""

    id: str
    # It was this daemon's own, so having no transcript only means that nothing was said yet.
    may_be_empty: bool = False


class Reporter(Protocol):
    """The Session, as its worker sees it."""

    @property
    def execution_seq(self) -> int: ...

    def signal(self, signal: Signal) -> None: ...

    def identify(self, provider_id: str, model: str | None) -> None:
        """Say which conversation is running. This comes before readiness, and on any change."""

    def meter(self, execution_seq: int, usage: Usage) -> None:
        """Give the usage of an execution that already has its result."""


@frozen(kw_only=True)
class Workplace:
    """What any use of a CLI needs. `directory` is private, and is removed afterwards."""

    executable: str
    environment: Mapping[str, str] = field(repr=False)
    directory: Path
    processes: ProcessTree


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

    async def deliver(self, prompt: str) -> None:
        """Hand over the prompt, once. Signals say what becomes of it."""

    async def interrupt(self) -> None:
        """End the active execution, with its commands and subagents."""

    async def wind_down(self) -> None:
        """Do what must come before SIGTERM for a clean exit."""

    async def close(self) -> None:
        """Collect what the processes have left behind, now that they are gone."""

    def attachment_changed(self) -> None:
        """A person has attached or detached; `Terminal.attached` says which."""


class Harness(Protocol):
    @property
    def capabilities(self) -> Capabilities: ...

    def check_spec(self, spec: Spec, cache: Path) -> Spec:
        """Refuse what the CLI would not accept, and return the choices as they will apply."""

    def check_prompt(self, prompt: str) -> None:
        """Refuse text that this CLI would change."""

    def check_conversation_id(self, provider_id: str) -> None: ...

    def worker(self, site: Site) -> Worker: ...

    async def models(
        self, request: ListModels, cache: Path, open_workplace: OpenWorkplace
    ) -> Models: ...
