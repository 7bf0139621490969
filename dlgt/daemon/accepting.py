"""Accepting a prompt: it is durable, with its receipt, before the Harness sees it."""

from functools import partial
from sqlite3 import Connection

from attrs import evolve

from dlgt.core.inputs import Cancel
from dlgt.core.lifecycle import refusal
from dlgt.core.paging import OneSession
from dlgt.core.spec import Spec
from dlgt.daemon.inbox import Waiting
from dlgt.daemon.session import Session
from dlgt.harness.interface import Prompt
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.limits import MAX_QUEUED
from dlgt.protocol.replies import Ability, State
from dlgt.protocol.requests import Delivery
from dlgt.store import activity, receipts, sessions, turns
from dlgt.store.codec import new_key
from dlgt.store.receipts import Acceptance, Given, Ticket

_AT_WORK = (State.BUSY, State.BLOCKED, State.CANCELING)
_NEEDS = {"steer": Ability.STEER, "note": Ability.NOTE}


def require(session: Session, ability: Ability) -> None:
    if ability not in session.harness.capabilities.abilities:
        message = f"the {session.harness_name} Harness has no {ability}"
        raise session.about(DlgtError("UNSUPPORTED", message, hint="see dlgt harnesses"))


def check(session: Session, delivery: Delivery, execution: int | None = None) -> None:
    """Raise unless the Session would take such a prompt now."""
    if delivery in _NEEDS:
        require(session, _NEEDS[delivery])
    if error := _objection(session, delivery, execution):
        raise session.about(error)
    check_budget(session, session.spec)


def _objection(session: Session, delivery: Delivery, execution: int | None) -> DlgtError | None:
    state, inbox = session.state, session.inbox
    if state is not State.IDLE and (state not in _AT_WORK or delivery == "reject"):
        return refusal(state)
    if execution and not (
        state in (State.BUSY, State.BLOCKED) and session.execution_seq == execution
    ):
        return not_running(execution)
    if delivery == "steer" and state is State.BLOCKED:
        return refusal(state)  # its keys could answer the dialog
    if delivery == "reject" and not inbox.is_empty:
        return refusal(State.BUSY)
    if session.lease and delivery != "note":
        return DlgtError("SESSION_ATTACHED", "a person is attached to the Session")
    if len(inbox.notes if delivery == "note" else inbox.waiting) + inbox.expected >= MAX_QUEUED:
        return DlgtError("QUEUE_FULL", f"{MAX_QUEUED} already wait in this Session")
    return None


def check_budget(session: Session, spec: Spec) -> None:
    if (left := session.tokens_left(spec)) is not None and left <= 0:
        hint = "stop it, and resume it with a larger --budget-tokens"
        message = "the Session has used up its token budget"
        raise session.about(DlgtError("BUDGET_EXCEEDED", message, hint=hint))


def not_running(execution: int) -> DlgtError:
    return DlgtError("NOT_FOUND", f"execution {execution} is not running; nothing was sent")


async def accept(
    session: Session,
    prompt: Prompt,
    ticket: Ticket,
    delivery: Delivery = "reject",
    *,
    execution: int | None = None,
    launched: bool = False,
) -> None:
    """The caller has checked, and has the Session's inbox expecting this."""
    store, key = session.directory.store, new_key()
    await session.directory.ensure_position(session.key)
    waited = session.state is not State.IDLE or bool(session.inbox.waiting)
    marks = OneSession(session, None).present()
    snapshot = session.snapshot()
    if not waited and delivery != "note":
        snapshot = evolve(snapshot, state=State.BUSY, busy_for_ms=0, pty_quiet_for_ms=0)
    cursor = session.directory.mint(session.key, marks)
    given = Given(snapshot=snapshot, cursor=cursor, marks=marks, launched=launched, waited=waited)
    turn = None if delivery == "note" else key
    acceptance = Acceptance(
        identity=ticket.identity, session=session.key, turn=turn, steered=False, given=given
    )

    def record(db: Connection) -> None:
        receipts.add(db, ticket, acceptance, session.spec.limits.replay_window_ms)
        if turn:
            turns.add(db, turn, session.key, prompt.text, ticket.request_id)
        else:
            sessions.add_note(db, session.key, key, prompt.text)

    waiting = Waiting(key, prompt)
    match delivery:
        case "note":
            await store.commit(record, lambda _: _leave_note(session, key, prompt.text))
        case "steer":
            await store.commit(record)
            await _steer(session, waiting, ticket.request_id, execution)
        case "replace":
            await store.commit(record, lambda _: _replace(session, waiting))
        case _:
            await store.commit(record, lambda _: session.inbox.add(waiting))


def _leave_note(session: Session, key: int, text: str) -> None:
    session.inbox.notes[key] = text
    if (running := session.running) and running.launch.settled.is_set():
        running.tasks.start_soon(running.worker.pass_notes)


def _replace(session: Session, waiting: Waiting) -> None:
    if session.state in _AT_WORK:
        session.apply(Cancel())
    session.inbox.add(waiting, first=True)


async def _steer(session: Session, waiting: Waiting, request_id: str, strict: int | None) -> None:
    """If the execution has ended, the prompt runs next; or, if it was strict, not at all."""
    store, joined, seq = session.directory.store, session.turn, session.execution_seq
    if joined and strict in (None, seq) and await _hand_to_worker(session, waiting.prompt.text):

        def merge(db: Connection) -> None:
            turns.remove(db, waiting.turn)
            receipts.join(db, request_id, joined)
            activity.add(db, session.key, seq, "steer", {"text": waiting.prompt.text})

        store.write(merge, lambda _: session.directory.activity.notify())
        await store.flush()
    elif strict:
        store.write(partial(turns.remove, key=waiting.turn))
        store.write(partial(receipts.remove, request_id=request_id))
        await store.flush()
        raise session.about(not_running(strict))
    else:
        session.inbox.add(waiting, first=True)


async def _hand_to_worker(session: Session, text: str) -> bool:
    """It runs in the Session's task group. If that ends first, the text may have got through."""
    if not (running := session.running) or session.state not in (State.BUSY, State.BLOCKED):
        return False
    outcome: list[bool] = []

    async def steer() -> None:
        await session.changes.until(lambda: not session.orders)  # the prompt itself goes first
        outcome.append(await running.worker.steer(text))
        session.changes.notify()

    running.tasks.start_soon(steer)
    await session.changes.until(lambda: outcome or session.running is not running)
    return all(outcome)
