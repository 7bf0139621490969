"""Starting a Session's processes for a request, and waiting to hear how that went."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial

from dlgt.core.inputs import Restart, Stop
from dlgt.core.lifecycle import refusal
from dlgt.core.spec import Spec
from dlgt.daemon import lineage
from dlgt.daemon.accepting import require
from dlgt.daemon.admission import refuse_at_descriptor_limit
from dlgt.daemon.launch import Launch
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.harness.interface import Conversation, Harness
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Ability, Cause, Failure, State
from dlgt.protocol.requests import Launching
from dlgt.store import sessions


def _prepare(
    runtime: Runtime, harness: Harness, spec: Spec, request: Launching, resume: Conversation | None
) -> Launch:
    runtime.refuse_new_work_while_stopping()
    executable = harness.executable(spec, request.environment)
    lineage.check_launch(spec, executable)
    if not harness.capabilities.is_light:
        refuse_at_descriptor_limit()
    # Only these are kept: the request also has a prompt, and Sessions share environments.
    kept = Launching(
        startup_timeout_ms=request.startup_timeout_ms,
        environment=runtime.workplaces.share(request.environment),
        rows=request.rows,
        cols=request.cols,
        max_awake=request.max_awake,
    )
    return Launch(kept, executable, resume)


def _queue(session: Session, launch: Launch) -> None:
    session.next_launch = launch
    if not session.is_supervised:
        session.directory.supervise(session)


def _own_conversation(session: Session) -> Conversation:
    """If the provider has lost one that had answers, it must not go on as a blank one."""
    may_be_empty = not sessions.has_answered_as(session.directory.store.db, session.id)
    return Conversation(session.id.partition(":")[2], is_own=True, may_be_empty=may_be_empty)


@contextlib.asynccontextmanager
async def launched(
    runtime: Runtime,
    harness: Harness,
    spec: Spec,
    request: Launching,
    alias: str | None = None,
    resume: Conversation | None = None,
) -> AsyncIterator[Session]:
    """A new Session, ready. If the block fails, it leaves no Session running."""
    launch = _prepare(runtime, harness, spec, request, resume)
    session = runtime.sessions.add(harness.capabilities.id, spec, alias)
    session.harness = harness
    if resume and not resume.fork:
        runtime.sessions.reserve(session, f"{session.harness_name}:{resume.id}")
    _queue(session, launch)
    async with _first_use(session, launch):
        yield session


@contextlib.asynccontextmanager
async def resumed(
    runtime: Runtime, session: Session, request: Launching, spec: Spec
) -> AsyncIterator[None]:
    async with _first_use(session, await relaunch(runtime, session, request, spec)):
        yield


@contextlib.asynccontextmanager
async def _first_use(session: Session, launch: Launch) -> AsyncIterator[None]:
    with session.inbox.expecting():
        await until_ready(session, launch)
        try:
            await published(session)  # a receipt describes it as ready, and starts from there
            yield
        except DlgtError:
            await discard(session)
            raise


async def discard(session: Session) -> None:
    session.apply(Stop(force=True))
    await session.changes.until(lambda: session.state is not State.STOPPING)
    await session.changes.until(lambda: not session.unpublished, 1)


async def relaunch(
    runtime: Runtime, session: Session, request: Launching, spec: Spec | None = None
) -> Launch:
    """Replace the Session's processes, or give an ended one new ones. `spec` is a resume's."""
    if not session.is_bound:
        raise refusal(State.STARTING)
    require(session, Ability.RESUME)
    if spec and spec.cwd != session.spec.cwd:
        require(session, Ability.MOVE)
    launch = _prepare(
        runtime, session.harness, spec or session.spec, request, _own_conversation(session)
    )
    if session.state.is_terminal:
        await _claim(runtime, session, may_rename=spec is not None)
    session.apply(Restart())
    if spec:
        session.choose_again(spec)
    if overtaken := session.next_launch:  # a wake
        overtaken.failure = Failure(Cause.INTERRUPTED, "the Session was restarted")
        overtaken.settled.set()
    _queue(session, launch)
    return launch


async def _claim(runtime: Runtime, session: Session, *, may_rename: bool) -> None:
    """Own it in the store, where a daemon of another version may want it too."""
    directory = runtime.sessions
    await published(session)
    if directory.is_active(session):
        raise session.about(refusal(State.RESTARTING))
    if may_rename and session.alias in directory.active:
        session.alias = directory.invent_alias(session.spec.title)
    directory.check_alias_is_free(session.alias)
    directory.active[session.alias] = session
    directory.note_id(session)
    claim = partial(sessions.claim, key=session.key, last_event=session.record.last_event)
    try:
        await runtime.store.commit(partial(claim, daemon=directory.peers.own_id))
    except DlgtError:
        del directory.active[session.alias]
        raise


async def wake(runtime: Runtime, session: Session) -> None:
    """If that fails, the Session is still asleep, with all that it had."""
    if not (session.asleep and session.state is State.IDLE):
        return
    launch = session.next_launch or session.latest_launch
    if launch is None or launch.settled.is_set():
        runtime.refuse_new_work_while_stopping()
        conversation = _own_conversation(session)
        _queue(session, launch := Launch(session.launching, session.executable, conversation))
    await until_ready(session, launch)


async def until_ready(session: Session, launch: Launch) -> None:
    await launch.settled.wait()
    if launch.failure:
        await session.changes.until(lambda: not session.unpublished, 1)
        raise session.about(DlgtError(launch.code, launch.failure.message))


async def published(session: Session) -> None:
    """Wait until callers can see every step that the Session has taken so far."""
    if session.unpublished:
        try:
            await session.directory.store.flush()
        except DlgtError as error:
            error.context["hint"] = "what has happened will be recorded when the store allows"
            raise session.about(error) from None
