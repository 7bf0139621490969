"""The task group of a Session. Leaving it is the only way that its resources are released."""

import contextlib
import logging
from collections.abc import Awaitable, Callable
from functools import partial

import trio
from attrs import evolve

from dlgt.config.environment import hide_secrets
from dlgt.core.inputs import Cancel, Exited, Ready
from dlgt.core.lifecycle import Deliver, Interrupt, Terminate
from dlgt.daemon.admission import Admission, could_sleep
from dlgt.daemon.launch import Launch, Running
from dlgt.daemon.session import Session
from dlgt.daemon.workplaces import Workplaces
from dlgt.harness.interface import HarnessError, Prompt, Site, Unsupported, Worker
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Cause, Failure, State
from dlgt.protocol.requests import Launching

_WIND_DOWN_SECONDS = 0.5
_CLOSE_SECONDS = 5
_ASKING_SECONDS = 30
_NEVER = float("inf")
_log = logging.getLogger(__name__)


async def supervise(session: Session, workplaces: Workplaces, admission: Admission) -> None:
    """Run the Session's launches one after another; a restart or a wake queues another."""
    failure = None
    while (launch := session.next_launch) and session.state is not State.STOPPING:
        session.next_launch, session.latest_launch = None, launch
        session.launching, session.executable = launch.request, launch.executable
        session.changes.notify()
        session.orders.clear()
        failure = await _contain(session, launch, workplaces, admission)
        admission.leave(session)
        session.screen.save()
        if session.next_launch:
            _give_up(launch, failure)
    unsettled = [session.latest_launch, session.next_launch]
    session.next_launch = session.latest_launch = None
    session.is_supervised = session.is_drowsy = False
    session.orders.clear()
    if session.asleep and session.state is State.IDLE:
        session.screen.release_once_stored()
        session.directory.published.notify()
    else:
        session.asleep, session.launching = False, Launching()
        session.apply(Exited(failure))
    for launch in filter(None, unsettled):
        _give_up(launch, failure)
    session.changes.notify()


def _give_up(launch: Launch, failure: Failure | None) -> None:
    if not launch.settled.is_set():
        launch.failure = failure or Failure(Cause.INTERRUPTED, "the Session was stopped")
        launch.settled.set()


async def _contain(
    session: Session, launch: Launch, workplaces: Workplaces, admission: Admission
) -> Failure | None:
    """Whatever goes wrong in a launch fails its own Session and nothing else."""
    try:
        await _run_launch(session, launch, workplaces, admission)
    except Exception as problem:
        error = first_leaf(problem)
        if isinstance(error, Unsupported):
            launch.code = "UNSUPPORTED"
        if isinstance(error, HarnessError | OSError | DlgtError):
            cause = Cause.HARNESS_EXITED if launch.settled.is_set() else Cause.LAUNCH_FAILED
            return Failure(cause, hide_secrets(str(error), launch.request.environment))
        _log.error("session.fault", exc_info=error, extra={"session_id": session.id})
        return Failure(Cause.INTERNAL, f"a fault in dlgt ({type(error).__name__}); see its log")
    return None


def first_leaf(problem: BaseException) -> BaseException:
    while isinstance(problem, BaseExceptionGroup):
        problem = problem.exceptions[0]
    return problem


async def _run_launch(
    session: Session, launch: Launch, workplaces: Workplaces, admission: Admission
) -> None:
    request, worker = launch.request, None
    session.terminal.resize(request.rows, request.cols)
    try:
        async with workplaces.open(launch.executable, request.environment) as workplace:
            site = Site(
                spec=session.spec,
                resume=launch.resume,
                workplace=workplace,
                terminal=session.terminal,
                session=session,
            )
            worker = session.harness.worker(site)
            workplace.processes.on_keeper = partial(session.directory.note_keeper, session)
            async with trio.open_nursery() as tasks:
                session.running = running = Running(launch, worker, tasks)
                try:
                    tasks.start_soon(_start, session, running, admission)
                    order = await _carry_out_orders(session, running)
                finally:
                    session.running = None
                    session.changes.notify()
                if not order.force:
                    workplace.processes.allow_clean_exit()
                    with trio.move_on_after(_WIND_DOWN_SECONDS):
                        await worker.wind_down()
                tasks.cancel_scope.cancel()
    finally:
        if worker:
            with trio.move_on_after(_CLOSE_SECONDS, shield=True):
                await worker.close()


async def _start(session: Session, running: Running, admission: Admission) -> None:
    seconds = running.launch.request.startup_timeout_ms / 1000
    async with admission.slot(session):
        with trio.move_on_after(seconds) as deadline:
            await running.tasks.start(running.worker.run)
    if deadline.cancelled_caught:
        screen = session.terminal.text()
        raise HarnessError(f"the Harness was not ready within {seconds:g} s\n{screen}".strip())
    if session.running is not running or session.orders:  # it was stopped or restarted meanwhile
        return
    if session.inbox.notes:
        await running.worker.pass_notes()
    session.asleep, session.since = False, trio.current_time()
    session.apply(Ready())
    running.launch.settled.set()
    session.inbox.advance()
    session.changes.notify()
    session.directory.published.notify()


async def _carry_out_orders(session: Session, running: Running) -> Terminate:
    worker = running.worker
    while True:
        if not session.orders and await _wait_for_orders(session, running):
            return Terminate()
        match session.orders.pop(0) if session.orders else None:
            case Deliver(text):
                prompt, session.inbox.active = session.inbox.active or Prompt(text), None
                prompt = evolve(prompt, token_limit=session.tokens_left())
                await running.tasks.start(_in_order, partial(worker.deliver, prompt))
            case Interrupt():
                await running.tasks.start(_in_order, worker.interrupt)
            case Terminate() as order:
                return order
        session.changes.notify()


def _deadline(session: Session) -> float:
    """When it should sleep, or its execution has had its time."""
    limits, milliseconds = session.spec.limits, None
    if could_sleep(session):
        milliseconds = limits.sleep_after_ms
    elif session.state in (State.BUSY, State.BLOCKED):
        milliseconds = limits.time_limit_ms
    return session.since + milliseconds / 1000 if milliseconds else _NEVER


async def _wait_for_orders(session: Session, running: Running) -> bool:
    """Returns True if the Session has fallen asleep."""
    deadline = _deadline(session)
    is_due = not await session.changes.until(
        lambda: session.orders or session.is_drowsy or _deadline(session) != deadline,
        max(deadline - trio.current_time(), 0),
    )
    if is_due and session.state is not State.IDLE:
        message = f"the execution passed its time limit of {(deadline - session.since):g} s"
        session.apply(Cancel(Failure(Cause.BUDGET_EXCEEDED, message)))
    elif is_due or session.is_drowsy:
        since = session.since
        is_free = could_sleep(session) and await _has_nothing_to_lose(session, running.worker)
        session.is_drowsy = False
        session.directory.changes.notify()
        session.changes.notify()
        if is_free and could_sleep(session) and session.since == since:
            session.asleep = True
            return True
        if is_due and session.state is State.IDLE:
            session.since = trio.current_time()
    return False


async def _has_nothing_to_lose(session: Session, worker: Worker) -> bool:
    """A worker that cannot say is left awake, and no order waits for its answer."""
    is_free = False

    async def ask() -> None:
        nonlocal is_free
        with contextlib.suppress(HarnessError):
            is_free = not await worker.has_background_work()
        asking.cancel_scope.cancel()

    async with trio.open_nursery() as asking:
        asking.start_soon(ask)
        await session.changes.until(lambda: session.orders, _ASKING_SECONDS)
        asking.cancel_scope.cancel()
    return is_free


async def _in_order(
    work: Callable[[], Awaitable[None]], task_status: trio.TaskStatus[None]
) -> None:
    """Each order begins before the next does, which `start_soon` would not promise."""
    task_status.started()
    await work()
