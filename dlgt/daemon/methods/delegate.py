"""Giving work to a Session: `session.create` and `session.send`."""

from functools import partial
from pathlib import Path

from attrs import evolve

from dlgt.core.lifecycle import refusal
from dlgt.core.spec import Spec
from dlgt.daemon import accepting, lineage, worktrees
from dlgt.daemon.choices import approval_asked, choose, existing_directory, vet
from dlgt.daemon.directory import no_such_session
from dlgt.daemon.launching import discard, launched, published, resumed, wake
from dlgt.daemon.methods.receipts import confirmation, receipt
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.harness.interface import Conversation, Harness, Prompt
from dlgt.harness.registry import find_harness
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Ability, Receipt, State, Status
from dlgt.protocol.requests import Create, Delivery, Founding, Prompting, Send
from dlgt.store import receipts
from dlgt.store.receipts import Ticket

_LAUNCH_CHOICES = (
    *("cwd", "harness_options", "approval", "auto_approve", "instructions"),
    *("budget_tokens", "turn_budget_tokens", "time_limit_ms", "keep_turns"),
)


async def create(runtime: Runtime, request: Create) -> Receipt:
    accept = partial(accept_new, runtime, request, request.harness, request.title)
    return await receipt(runtime, request, *await runtime.request_ids.once(request, accept))


async def send(runtime: Runtime, request: Send) -> Receipt:
    chosen = [name for name in _LAUNCH_CHOICES if getattr(request, name) not in (None, ())]
    if chosen and not request.resume:
        raise invalid(f"{chosen[0]} is accepted only with resume")
    if request.execution and request.delivery != "steer":
        raise invalid("execution goes only with the delivery steer")
    accept = partial(accept_next, runtime, request, request.session, resume=request.resume)
    accept = partial(accept, delivery=request.delivery, execution=request.execution)
    return await receipt(runtime, request, *await runtime.request_ids.once(request, accept))


def _first_spec(runtime: Runtime, harness: Harness, request: Prompting, title: str) -> Spec:
    harness.check_prompt(request.prompt)
    defaults = Spec(title=title, cwd=Path(request.caller_cwd or ""), config=request.harness_config)
    asked = approval_asked(request)
    return vet(harness, lineage.as_child(choose(request, defaults), asked), runtime.cache, asked)


async def accept_new(
    runtime: Runtime, request: Founding, harness_name: str, title: str, ticket: Ticket
) -> None:
    harness = find_harness(harness_name, request.harness_config)
    spec = evolve(_first_spec(runtime, harness, request, title), profile=request.profile)
    if request.worktree is not None:
        parent = existing_directory(runtime.paths.home) / "worktrees"
        checkout, cwd = await worktrees.create(
            spec.cwd, request.worktree, parent, request.environment
        )
        spec = evolve(spec, cwd=cwd, checkout=checkout)
    try:
        async with launched(runtime, harness, spec, request, request.alias) as session:
            await accepting.accept(session, Prompt(request.prompt), ticket, launched=True)
        await _see_first_prompt_taken(runtime, session, ticket)
    except DlgtError:
        if spec.checkout:
            await worktrees.remove(spec.checkout)
        raise


async def _see_first_prompt_taken(runtime: Runtime, session: Session, ticket: Ticket) -> None:
    """A launch whose first prompt is not taken has failed, and leaves no Session running."""
    acceptance = receipts.find(runtime.store.db, ticket.request_id)
    assert acceptance
    progress = await confirmation(session, acceptance)
    if not (progress and progress.execution_seq) or progress.confirmed:
        return
    kept = session.record.result(progress.execution_seq)
    if kept and kept.head.error and kept.head.status is Status.FAILED:
        runtime.store.write(partial(receipts.remove, request_id=ticket.request_id))
        await discard(session)
        await runtime.store.flush()
        raise session.about(DlgtError("LAUNCH_FAILED", kept.head.error.message))


async def accept_next(
    runtime: Runtime,
    request: Prompting,
    address: str,
    ticket: Ticket,
    *,
    resume: bool,
    delivery: Delivery = "reject",
    execution: int | None = None,
) -> None:
    runtime.refuse_new_work_while_stopping()
    session = runtime.sessions.lookup(address)
    if resume and (found := session):
        await found.changes.until(lambda: found.state is not State.STOPPING)
    if session is None or session.state.is_terminal:
        session = await _resume(
            runtime, request, address, session, ticket, resume, delivery, execution
        )
        await _see_first_prompt_taken(runtime, session, ticket)
        return
    session.harness.check_prompt(request.prompt)
    prompt = Prompt(request.prompt)
    if Ability.TURN_MODEL in session.harness.capabilities.abilities:
        prompt = Prompt(request.prompt, request.model, request.effort)
        vet(session.harness, choose(request, session.spec), runtime.cache, None)
    elif (request.model or request.effort) and not resume:
        raise invalid(f"{'model' if request.model else 'effort'} is accepted only with --resume")
    if session.state is State.IDLE:
        await published(session)  # so that the receipt's cursor is past the last result
    accepting.check(session, delivery, execution)
    with session.inbox.expecting():
        if delivery != "note":
            await wake(runtime, session)
        await accepting.accept(session, prompt, ticket, delivery, execution=execution)


async def _resume(
    runtime: Runtime,
    request: Prompting,
    address: str,
    session: Session | None,
    ticket: Ticket,
    is_allowed: bool,
    delivery: Delivery,
    execution: int | None,
) -> Session:
    name, _, provider_id = address.partition(":")
    try:
        harness = session.harness if session else find_harness(name, request.harness_config)
    except DlgtError:
        if session:
            raise
        raise no_such_session(address) from None
    if not is_allowed:
        raise _not_running(session.id if session else address)
    if execution:
        raise accepting.not_running(execution)
    if delivery == "note":
        raise invalid("a note is for a live Session; it does not go with resume")
    accept = partial(accepting.accept, prompt=Prompt(request.prompt), ticket=ticket, launched=True)
    if session is None:
        harness.check_conversation_id(provider_id)
        spec = _first_spec(runtime, harness, request, f"resumed {name} {provider_id[:8]}")
        async with launched(
            runtime, harness, spec, request, resume=Conversation(provider_id)
        ) as new:
            await accept(new)
        return new
    if not session.is_bound:
        raise refusal(session.state)
    harness.check_prompt(request.prompt)
    spec = vet(harness, choose(request, session.spec), runtime.cache, approval_asked(request))
    accepting.check_budget(session, spec)
    async with resumed(runtime, session, request, spec):
        await accept(session)
    return session


def _not_running(session_id: str) -> DlgtError:
    hint = f"retry with: dlgt send {session_id} --resume"
    message = "no live Session has that id"
    return DlgtError("SESSION_NOT_RUNNING", message, session_id=session_id, hint=hint)
