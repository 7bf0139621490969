"""A Session's task group, around a worker that misbehaves."""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import pytest
import trio

from dlgt.core.inputs import Stop
from dlgt.core.spec import Spec
from dlgt.daemon.launch import Launch
from dlgt.daemon.supervisor import supervise
from dlgt.protocol.replies import Cause, State, Status
from dlgt.protocol.requests import Launching
from specs.in_process import submit


class Worker:
    def __init__(self):
        self.closed = False

    def at(self, site):
        self.site = site
        return self

    async def run(self, task_status):
        self.site.session.identify(str(id(self)), None)
        task_status.started()
        await trio.sleep_forever()

    async def deliver(self, prompt):
        pass

    async def wind_down(self):
        pass

    async def close(self):
        await trio.sleep(1)
        self.closed = True

    def attachment_changed(self):
        pass


@pytest.fixture
def launch(runtime, nursery):
    async def launch(worker, nursery=nursery):
        workplace = SimpleNamespace(processes=SimpleNamespace(allow_clean_exit=lambda: None))
        workplaces = SimpleNamespace(open=lambda *_: contextlib.nullcontext(workplace))
        session = runtime.sessions.add("claude", Spec(title="t", cwd=Path("/")), None)
        capabilities = session.harness.capabilities
        session.harness = SimpleNamespace(capabilities=capabilities, worker=worker.at)
        session.is_supervised = True
        session.next_launch = first = Launch(Launching(), "test", None)
        nursery.start_soon(supervise, session, workplaces, runtime.admission)
        await first.settled.wait()
        submit(session)
        return session

    return launch


async def test_a_fault_in_a_worker_fails_its_session_and_nothing_else(launch, autojump_clock):
    worker = Worker()
    worker.deliver = lambda prompt: 1 / 0
    bystander, session = await launch(Worker()), await launch(worker)
    assert await session.changes.until(lambda: session.shown.state is State.FAILED, 60)
    result = session.record.latest_result().head
    assert (result.status, result.error.code) == (Status.FAILED, Cause.INTERNAL)
    assert (worker.closed, bystander.state) == (True, State.BUSY)


@pytest.mark.parametrize("step", ["wind_down", "close"])
async def test_a_worker_that_hangs_does_not_hang_stop(launch, step, autojump_clock):
    worker = Worker()
    setattr(worker, step, trio.sleep_forever)
    session = await launch(worker)
    session.apply(Stop())
    assert await session.changes.until(lambda: session.state is State.STOPPED, 60)


async def test_a_worker_is_closed_even_if_the_daemon_is_cancelled(launch, autojump_clock):
    async with trio.open_nursery() as tasks:
        await launch(worker := Worker(), tasks)
        tasks.cancel_scope.cancel()
    assert worker.closed
