"""The task group of a Session. Leaving it is the only way that its resources are released."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

import trio

from dlgt.config.environment import hide_secrets
from dlgt.core.inputs import Exited, Ready
from dlgt.core.lifecycle import Deliver, Interrupt, Terminate
from dlgt.daemon.session import Launch, Session
from dlgt.daemon.workplaces import Workplaces
from dlgt.harness.interface import HarnessError, Site, Worker
from dlgt.protocol.replies import Cause, Failure, State

_WIND_DOWN_SECONDS = 0.5
_CLOSE_SECONDS = 5
_log = logging.getLogger(__name__)


async def supervise(session: Session, workplaces: Workplaces) -> None:
    """Run the Session's launches one after another; `restart` is what queues another."""
    failure = None
    while (launch := session.next_launch) and session.state is not State.STOPPING:
        session.next_launch = None
        session.orders.clear()
        failure = await _contain(session, launch, workplaces)
        if not launch.settled.is_set():
            break
    session.apply(Exited(failure))
    for unsettled in (launch, session.next_launch):
        if unsettled and not unsettled.settled.is_set():
            unsettled.failure = failure or Failure(Cause.INTERRUPTED, "the Session was stopped")
            unsettled.settled.set()
    session.next_launch = None


async def _contain(session: Session, launch: Launch, workplaces: Workplaces) -> Failure | None:
    """Whatever goes wrong in a launch fails its own Session and nothing else."""
    try:
        await _run_launch(session, launch, workplaces)
    except Exception as problem:
        error = first_leaf(problem)
        if isinstance(error, HarnessError | OSError):
            cause = Cause.HARNESS_EXITED if launch.settled.is_set() else Cause.LAUNCH_FAILED
            return Failure(cause, hide_secrets(str(error), launch.request.environment))
        _log.exception("a Session failed", extra={"session_id": session.id})
        return Failure(Cause.INTERNAL, f"a fault in dlgt ({type(error).__name__}); see its log")
    return None


def first_leaf(problem: BaseException) -> BaseException:
    while isinstance(problem, BaseExceptionGroup):
        problem = problem.exceptions[0]
    return problem


async def _run_launch(session: Session, launch: Launch, workplaces: Workplaces) -> None:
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
            session.on_attachment_change = worker.attachment_changed
            async with trio.open_nursery() as tasks:
                tasks.start_soon(_start, session, launch, worker, tasks)
                if not (await _carry_out_orders(session, worker, tasks)).force:
                    workplace.processes.allow_clean_exit()
                    with trio.move_on_after(_WIND_DOWN_SECONDS):
                        await worker.wind_down()
                tasks.cancel_scope.cancel()
    finally:
        if worker:
            with trio.move_on_after(_CLOSE_SECONDS, shield=True):
                await worker.close()


async def _start(session: Session, launch: Launch, worker: Worker, tasks: trio.Nursery) -> None:
    seconds = launch.request.startup_timeout_ms / 1000
    with trio.move_on_after(seconds) as deadline:
        await tasks.start(worker.run)
    if deadline.cancelled_caught:
        screen = session.terminal.text()
        raise HarnessError(f"the Harness was not ready within {seconds:g} s\n{screen}".strip())
    session.apply(Ready())
    if session.state is State.IDLE:
        # In the same step as readiness, so that nobody else can send first.
        launch.acceptance = session.accept(launch.prompt) if launch.prompt else None
        launch.prompt = None
        launch.settled.set()


async def _carry_out_orders(session: Session, worker: Worker, tasks: trio.Nursery) -> Terminate:
    while True:
        await session.changes.until(lambda: session.orders)
        match session.orders.popleft():
            case Deliver(prompt):
                await tasks.start(_in_order, partial(worker.deliver, prompt))
            case Interrupt():
                await tasks.start(_in_order, worker.interrupt)
            case Terminate() as order:
                return order


async def _in_order(
    work: Callable[[], Awaitable[None]], task_status: trio.TaskStatus[None]
) -> None:
    """Each order begins before the next does, which `start_soon` would not promise."""
    task_status.started()
    await work()
