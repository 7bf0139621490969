"""Cancelling an execution; stopping, restarting or forking a Session, or putting it to sleep."""

from attrs import evolve

from dlgt.core import inputs
from dlgt.core.lifecycle import refusal
from dlgt.daemon import inbox, lineage
from dlgt.daemon.accepting import require
from dlgt.daemon.admission import could_sleep
from dlgt.daemon.choices import existing_directory, vet
from dlgt.daemon.launching import launched, published, relaunch, until_ready
from dlgt.daemon.runtime import Runtime
from dlgt.harness.interface import Conversation
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Ability, Canceled, Changed, State, Stopped
from dlgt.protocol.requests import Cancel, Fork, Read, Restart, Stop
from dlgt.store import receipts, turns
from dlgt.store.receipts import Acceptance, Given, Ticket


async def cancel(runtime: Runtime, request: Cancel) -> Canceled:
    session = runtime.sessions.find(request.session)
    execution = session.lifecycle.execution
    session.apply(inputs.Cancel())
    dropped = list(session.inbox.waiting) if request.queued else []
    for waiting in dropped:
        waiting.withdrawal = inbox.CANCELED
    session.inbox.advance()
    if execution is None:
        await published(session)
        return Canceled(
            bool(dropped), None, session.snapshot(), None if dropped else "NO_ACTIVE_WORK"
        )
    if not await session.changes.until(
        lambda: session.has_shown_result(execution.seq), request.timeout_ms / 1000
    ):
        await published(session)
    if not session.has_shown_result(execution.seq):
        hint = f"dlgt fetch {session.id} --until result --wait 60s"
        message = "the provider has not confirmed the cancel yet; it goes on"
        raise session.about(DlgtError("CANCEL_TIMEOUT", message, hint=hint))
    kept = session.record.result(execution.seq)
    return Canceled(True, kept.whole() if kept else None, session.snapshot())


async def stop(runtime: Runtime, request: Stop) -> Stopped:
    """Answers once the processes are gone, so the alias and the conversation are free."""
    session = runtime.sessions.find(request.session, starting_too=True)
    was_running = not session.state.is_terminal
    session.apply(inputs.Stop(request.force))
    await session.changes.until(lambda: session.state is not State.STOPPING)
    await published(session)
    return Stopped(session.id if session.is_bound else None, request.force, stopping=was_running)


async def restart(runtime: Runtime, request: Restart) -> Changed:
    session = runtime.sessions.find(request.session)
    await until_ready(session, await relaunch(runtime, session, request))
    await published(session)
    return Changed(session.snapshot())


async def sleep(runtime: Runtime, request: Read) -> Changed:
    session = runtime.sessions.find(request.session)
    require(session, Ability.RESUME)
    if could_sleep(session):
        session.is_drowsy = True
        session.changes.notify()
        await session.changes.until(lambda: not (session.is_drowsy and session.running))
    if session.asleep and session.state is State.IDLE:
        launch = session.latest_launch
        await session.changes.until(lambda: session.latest_launch is not launch or not launch)
        await runtime.store.flush()  # its scrollback
        return Changed(session.snapshot())
    if session.state is not State.IDLE:
        raise session.about(refusal(session.state))
    if session.lease:
        raise session.about(DlgtError("SESSION_ATTACHED", "a person is attached to the Session"))
    message = "session has background work, a schedule or a prompt on its way"
    raise session.about(DlgtError("SESSION_BUSY", message))


async def fork(runtime: Runtime, request: Fork) -> Changed:
    async def accept(ticket: Ticket) -> None:
        source = runtime.sessions.find(request.session)
        require(source, Ability.FORK_AT if request.at else Ability.FORK)
        if source.lifecycle.execution and not request.at:
            raise source.about(refusal(source.state))
        if request.at and not source.record.result(request.at):
            raise source.about(DlgtError("NOT_FOUND", f"execution {request.at} has no result"))
        if not (source.spec.is_fork or turns.has_conversation(runtime.store.db, source.key)):
            raise source.about(invalid("the Session has no conversation to fork yet"))
        spec = evolve(
            source.spec,
            title=request.title or f"fork of {source.spec.title}"[:120],
            cwd=existing_directory(request.cwd or str(source.spec.cwd)),
            checkout=None,
            is_fork=True,
        )
        spec = vet(source.harness, lineage.as_child(spec, None), runtime.cache, None)
        copied = Conversation(source.id.partition(":")[2], fork=True, up_to=request.at)
        async with launched(runtime, source.harness, spec, request, request.alias, copied) as new:
            given = Given(snapshot=new.snapshot(), launched=True)
            acceptance = Acceptance(
                identity=ticket.identity, session=new.key, turn=None, steered=False, given=given
            )
            window_ms = spec.limits.replay_window_ms
            await runtime.store.commit(lambda db: receipts.add(db, ticket, acceptance, window_ms))

    acceptance, replayed = await runtime.request_ids.once(request, accept)
    runtime.sessions.at(acceptance.session)  # raises if it has been deleted
    return Changed(acceptance.given.snapshot, replayed or None)
