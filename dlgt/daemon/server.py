"""The daemon's nursery tree."""

import contextlib
import logging
import os
import signal
import socket
from collections.abc import Callable

import trio

from dlgt.config.origin import Origin, find_origin, newer_release
from dlgt.core.inputs import Stop
from dlgt.daemon.connection import serve_connection
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.workplaces import Workplaces
from dlgt.paths import Paths
from dlgt.process.reaper_link import ReaperLink

IDLE_SECONDS = 5 * 60
UPDATE_CHECK_SECONDS = 6 * 60 * 60
_LAST_REPLIES_SECONDS = 0.25
_log = logging.getLogger(__name__)


async def serve(paths: Paths, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    link, own_socket = ReaperLink(), os.stat(paths.socket)
    async with trio.open_nursery() as root:
        await root.start(link.run)
        async with trio.open_nursery() as tasks:
            runtime = Runtime(paths, Workplaces(paths.launches, link), tasks)
            await tasks.start(_stop_on_signal, runtime)
            if origin := find_origin():
                tasks.start_soon(check_for_updates, runtime, origin)
            async with trio.open_nursery() as listening:
                listening.start_soon(_accept_clients, runtime, listener)
                on_ready()
                await until_done(runtime)
                listening.cancel_scope.cancel()
            # A client that is still queued gets a reset, and starts the next daemon.
            with contextlib.suppress(OSError):
                # If the home was deleted meanwhile, the path may be another daemon's by now.
                if os.path.samestat(os.stat(paths.socket), own_socket):
                    os.unlink(paths.socket)
            listener.close()
            await _stop_sessions(runtime)
            tasks.cancel_scope.cancel()
        root.cancel_scope.cancel()


async def _accept_clients(runtime: Runtime, listener: socket.socket) -> None:
    listener.setblocking(False)
    while True:
        await trio.lowlevel.wait_readable(listener)
        try:
            connection, _ = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            continue
        except OSError as error:  # out of descriptors or memory; the client waits in the queue
            _log.warning("cannot accept a client: %s", error.strerror)
            await trio.sleep(0.1)
            continue
        runtime.connections += 1
        runtime.sessions.changes.notify()
        runtime.tasks.start_soon(serve_connection, runtime, connection)


async def until_done(runtime: Runtime) -> None:
    """Return when asked to stop, or after a while with no active Session and no client."""
    changes = runtime.sessions.changes

    def is_needed() -> bool:
        return bool(runtime.connections or runtime.sessions.active)

    while not runtime.is_stopping:
        await changes.until(lambda: runtime.is_stopping or not is_needed())
        if not await changes.until(lambda: runtime.is_stopping or is_needed(), IDLE_SECONDS):
            runtime.begin_stopping()


async def _stop_on_signal(runtime: Runtime, task_status: trio.TaskStatus[None]) -> None:
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        task_status.started()
        async for _ in signals:
            runtime.begin_stopping()


async def _stop_sessions(runtime: Runtime) -> None:
    directory = runtime.sessions
    for session in list(directory.active.values()):
        session.apply(Stop())
    await directory.changes.until(lambda: not directory.active)
    await directory.changes.until(lambda: not runtime.connections, _LAST_REPLIES_SECONDS)


async def check_for_updates(runtime: Runtime, origin: Origin) -> None:
    while True:
        with contextlib.suppress(OSError):  # the last answer stands
            runtime.latest_version = await trio.to_thread.run_sync(
                newer_release, origin, abandon_on_cancel=True
            )
        await trio.sleep(UPDATE_CHECK_SECONDS)
