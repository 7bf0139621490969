"""Cancelling an execution, and stopping or restarting a Session."""

from dlgt.core import inputs
from dlgt.daemon.launching import relaunch, until_ready
from dlgt.daemon.runtime import Runtime
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Canceled, Restarted, State, Stopped
from dlgt.protocol.requests import Cancel, Restart, Stop


async def cancel(runtime: Runtime, request: Cancel) -> Canceled:
    session = runtime.sessions.find(request.session)
    execution = session.lifecycle.execution
    session.apply(inputs.Cancel())
    if execution is None:
        return Canceled(False, None, session.snapshot(), "NO_ACTIVE_WORK")
    await session.changes.until(
        lambda: session.record.result(execution.seq), request.timeout_ms / 1000
    )
    if (kept := session.record.result(execution.seq)) is None:
        hint = f"dlgt fetch {session.id} --until result --wait 60s"
        message = "the provider has not confirmed the cancel yet; it goes on"
        raise session.about(DlgtError("CANCEL_TIMEOUT", message, hint=hint))
    return Canceled(True, kept.whole(), session.snapshot())


async def stop(runtime: Runtime, request: Stop) -> Stopped:
    """Answers once the processes are gone, so the alias and the conversation are free."""
    session = runtime.sessions.find(request.session, starting_too=True)
    was_running = not session.state.is_terminal
    session.apply(inputs.Stop(request.force))
    await session.changes.until(lambda: session.state is not State.STOPPING)
    return Stopped(session.id if session.is_bound else None, request.force, stopping=was_running)


async def restart(runtime: Runtime, request: Restart) -> Restarted:
    session = runtime.sessions.find(request.session)
    await until_ready(session, relaunch(runtime, session, request, prompt=None))
    return Restarted(session.snapshot())
