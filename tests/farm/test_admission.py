"""Pacing and automatic sleep, on a virtual clock."""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import trio
from attrs import evolve

from dlgt.core.inputs import Finished, Quiescent, Stop, Submitted
from dlgt.core.spec import Limits, Spec
from dlgt.daemon import admission
from dlgt.daemon.launch import Launch
from dlgt.daemon.supervisor import supervise
from dlgt.harness.interface import HarnessError
from dlgt.protocol.replies import State, Status
from dlgt.protocol.requests import Launching
from specs.in_process import open_runtime, submit

START_SECONDS = 40  # of the 60 that a launch has
MINUTE = 60


class Worker:
    is_working_in_background = False

    def at(self, site):
        self.session = site.session
        return self

    async def run(self, task_status):
        await trio.sleep(START_SECONDS)
        self.session.identify(str(id(self)), None)
        task_status.started()

    async def deliver(self, prompt):
        self.session.signal(Submitted())

    async def has_background_work(self):
        return self.is_working_in_background

    async def wind_down(self):
        pass

    async def close(self):
        pass


@pytest.fixture
async def runtime(tmp_path):
    async with open_runtime(tmp_path) as runtime:
        runtime.tasks.start_soon(runtime.admission.run, runtime.sessions)
        yield runtime


def launch(runtime, worker=None, *, is_light=False, max_awake=100, **limits):
    workplace = SimpleNamespace(processes=SimpleNamespace(allow_clean_exit=lambda: None))
    workplaces = SimpleNamespace(open=lambda *_: contextlib.nullcontext(workplace))
    spec = Spec(title="t", cwd=Path("/"), limits=Limits(**limits))
    session = runtime.sessions.add("claude", spec, None)
    capabilities = evolve(session.harness.capabilities, is_light=is_light)
    session.harness = SimpleNamespace(capabilities=capabilities, worker=(worker or Worker()).at)
    session.is_supervised = True
    session.next_launch = Launch(Launching(max_awake=max_awake), "test", None)
    runtime.tasks.start_soon(supervise, session, workplaces, runtime.admission)
    return session


async def ready(session):
    await session.changes.until(lambda: session.state is not State.STARTING)
    assert session.state is State.IDLE
    return session


async def test_a_burst_is_paced_and_the_wait_is_not_counted_against_it(runtime, autojump_clock):
    runtime.admission.slots.total_tokens = 5
    for session in [launch(runtime) for _ in range(50)]:
        await ready(session)
    assert trio.current_time() == 10 * START_SECONDS


async def test_light_sessions_are_neither_paced_nor_counted(runtime, autojump_clock):
    runtime.admission.slots.total_tokens = runtime.admission.max_awake = 1
    sessions = [launch(runtime, is_light=True) for _ in range(5)]
    await trio.sleep(START_SECONDS + 1)
    assert [(s.state, s.asleep) for s in sessions] == [(State.IDLE, False)] * 5


async def test_a_session_that_waits_for_a_slot_can_be_stopped(runtime, autojump_clock):
    runtime.admission.slots.total_tokens = 1
    launch(runtime)
    await trio.sleep(1)
    waiting = launch(runtime)
    await trio.sleep(1)
    waiting.apply(Stop())
    assert await waiting.changes.until(lambda: waiting.state is State.STOPPED, 1)


async def test_it_sleeps_ten_minutes_after_its_last_work(runtime, autojump_clock):
    session = await ready(launch(runtime))
    await trio.sleep(9 * MINUTE)
    submit(session)
    await trio.sleep(60 * MINUTE)
    session.signal(Finished(Status.COMPLETED))
    session.signal(Quiescent())
    assert not await session.changes.until(lambda: session.asleep, 10 * MINUTE - 1)
    assert await session.changes.until(lambda: session.asleep, 2)


async def test_a_sleep_after_of_zero_is_never(runtime, autojump_clock):
    session = await ready(launch(runtime, sleep_after_ms=0))
    assert not await session.changes.until(lambda: session.asleep, 1000 * MINUTE)


async def test_background_work_keeps_it_awake_and_another_makes_room(runtime, autojump_clock):
    worker = Worker()
    worker.is_working_in_background = True
    working = await ready(launch(runtime, worker, max_awake=2))
    idle, newest = [await ready(launch(runtime, max_awake=2)) for _ in range(2)]
    assert [session.asleep for session in (working, idle, newest)] == [False, True, False]
    assert not await working.changes.until(lambda: working.asleep, 100 * MINUTE)
    worker.is_working_in_background = False
    assert await working.changes.until(lambda: working.asleep, 11 * MINUTE)


async def test_a_worker_that_cannot_say_stays_awake_and_holds_up_no_stop(runtime, autojump_clock):
    async def refuse():
        raise HarnessError("no such method")

    refusing, hung = Worker(), Worker()
    refusing.has_background_work, hung.has_background_work = refuse, trio.sleep_forever
    sessions = [launch(runtime, worker) for worker in (refusing, hung)]
    await trio.sleep(START_SECONDS + 10 * MINUTE + 1)
    assert [(s.state, s.asleep) for s in sessions] == [(State.IDLE, False)] * 2
    sessions[1].apply(Stop())
    assert await sessions[1].changes.until(lambda: sessions[1].state is State.STOPPED, 1)


async def test_work_passes_max_awake_and_the_first_to_finish_sleeps(runtime, autojump_clock):
    sessions = []
    for _ in range(2):
        sessions.append(session := launch(runtime, max_awake=1))
        with session.inbox.expecting():
            submit(await ready(session))
    await trio.sleep(1)
    assert [session.state for session in sessions] == [State.BUSY] * 2
    sessions[1].signal(Quiescent())
    assert await sessions[1].changes.until(lambda: sessions[1].asleep, 1)


@pytest.mark.parametrize(("container", "expected"), [("max", 27), (str(2**31), 6), ("1", 2)])
def test_the_default_is_half_the_memory(monkeypatch, tmp_path, container, expected):
    (limit := tmp_path / "memory.max").write_text(f"{container}\n")
    monkeypatch.setattr(admission, "_CONTAINER_MEMORY", limit)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2**33))
    assert admission.Admission().max_awake == expected
