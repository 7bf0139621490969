"""Giving work to a Session: `session.create` and `session.send`."""

from functools import partial

from attrs import evolve

from dlgt.core.lifecycle import refusal
from dlgt.daemon.launching import choose_spec, confirmation, first_acceptance, launch_new, relaunch
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Acceptance, Session
from dlgt.harness.interface import Conversation
from dlgt.harness.registry import HARNESSES, find_harness
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Receipt, State
from dlgt.protocol.requests import Create, Prompting, Send

_LAUNCH_CHOICES = ("cwd", "model", "effort", "harness_options", "approval", "auto_approve")


async def create(runtime: Runtime, request: Create) -> Receipt:
    accept = partial(accept_new, runtime, request, request.harness, request.title, request.alias)
    return receipt(request, *await runtime.receipts.once(request, accept))


async def send(runtime: Runtime, request: Send) -> Receipt:
    chosen = [name for name in _LAUNCH_CHOICES if getattr(request, name) not in (None, ())]
    if chosen and not request.resume:
        raise invalid(f"{chosen[0]} is accepted only with resume")
    accept = partial(accept_next, runtime, request, request.session, resume=request.resume)
    return receipt(request, *await runtime.receipts.once(request, accept))


async def accept_new(
    runtime: Runtime, request: Prompting, harness_name: str, title: str, alias: str | None
) -> Acceptance:
    harness = find_harness(harness_name)
    harness.check_prompt(request.prompt)
    return await launch_new(runtime, harness, request, title, alias)


async def accept_next(
    runtime: Runtime, request: Prompting, address: str, *, resume: bool
) -> Acceptance:
    name, _, provider_id = address.partition(":")
    session = runtime.sessions.lookup(address)
    if session is None and name in HARNESSES:
        if not resume:
            raise _not_running(address)
        harness = HARNESSES[name]
        harness.check_conversation_id(provider_id)
        harness.check_prompt(request.prompt)
        title = f"resumed {name} {provider_id[:8]}"
        return await launch_new(runtime, harness, request, title, resume=Conversation(provider_id))

    session = session or runtime.sessions.find(address)
    session.harness.check_prompt(request.prompt)
    if resume:
        await session.changes.until(lambda: session.state is not State.STOPPING)
    if session.state.is_terminal:
        if not resume:
            raise _not_running(session.id)
        return await _resume_ended(runtime, request, session)
    acceptance = session.accept(request.prompt)
    await confirmation(acceptance)
    return acceptance


async def _resume_ended(runtime: Runtime, request: Prompting, session: Session) -> Acceptance:
    if not session.is_bound:
        raise refusal(session.state)
    spec = choose_spec(runtime, session.harness, request, session.spec)
    launch = relaunch(runtime, session, request, request.prompt, may_rename=True)
    session.choose_again(spec)
    return await first_acceptance(session, launch)


def _not_running(session_id: str) -> DlgtError:
    hint = f"retry with: dlgt send {session_id} --resume"
    message = "no live Session has that id"
    return DlgtError("SESSION_NOT_RUNNING", message, session_id=session_id, hint=hint)


def receipt(request: Prompting, acceptance: Acceptance, replayed: bool) -> Receipt:
    reply = Receipt(
        session=acceptance.snapshot,
        execution_seq=acceptance.execution_seq,
        submission="confirmed",
        cursor=str(acceptance.cursor),
        correlation_id=request.correlation_id,
        replayed=replayed or None,
    )
    if acceptance.confirmed:
        return reply
    return evolve(
        reply,
        submission="pending",
        hint="the prompt may still start; do not send it again under a new request id",
        action=f"dlgt fetch {reply.session.id} --cursor {reply.cursor} --until result --wait 60s",
    )
