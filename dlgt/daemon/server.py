"""The daemon's nursery tree."""

import contextlib
import logging
import os
import secrets
import signal
import socket
from collections.abc import Callable
from pathlib import Path

import trio

import dlgt
from dlgt.config.origin import Origin, find_origin, newer_release
from dlgt.core.inputs import Stop
from dlgt.core.journal import Retention
from dlgt.daemon.connection import serve_connection
from dlgt.daemon.directory import Directory
from dlgt.daemon.peers import Peers
from dlgt.daemon.request_ids import RequestIds
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.daemon.supervisor import supervise
from dlgt.daemon.workplaces import Workplaces
from dlgt.harness.interface import Host
from dlgt.paths import Paths
from dlgt.process.reaper_link import ReaperLink
from dlgt.protocol import replies
from dlgt.protocol.errors import DlgtError
from dlgt.store.sessions import release_positions
from dlgt.store.store import Store

IDLE_SECONDS = 5 * 60
UPDATE_CHECK_SECONDS = 6 * 60 * 60
_LAST_REPLIES_SECONDS = 0.25
# Callers that come together then share their commits.
_ACCEPTED_AT_ONCE = 16
_log = logging.getLogger(__name__)


def assemble(
    paths: Paths,
    store: Store,
    host: Host,
    retention: Retention = Retention(),  # noqa: B008
) -> Runtime:
    own_id = host.link.daemon
    directory = Directory(store, Peers(paths, store, own_id), retention)
    runtime = Runtime(
        paths,
        replies.Runtime(dlgt.__version__, own_id),
        store,
        directory,
        Workplaces(Path(paths.launches), host),
        host.tasks,
        RequestIds(store, own_id),
    )

    def start_supervisor(session: Session) -> None:
        session.is_supervised = True
        host.tasks.start_soon(supervise, session, runtime.workplaces, runtime.admission)

    directory.supervise = start_supervisor
    return runtime


async def serve(
    paths: Paths, store: Store, listener: socket.socket, on_ready: Callable[[], None]
) -> None:
    link, own_socket = ReaperLink(Path(paths.private), secrets.token_hex(8)), os.stat(paths.socket)
    async with trio.open_nursery() as root:
        await root.start(link.run)
        root.start_soon(store.run)
        async with trio.open_nursery() as tasks:
            runtime = assemble(paths, store, Host(home=Path(paths.home), tasks=tasks, link=link))
            runtime.sessions.peers.join()
            _log.info("daemon.started", extra={"daemon": link.daemon, "version": dlgt.__version__})
            tasks.start_soon(runtime.recover)
            tasks.start_soon(runtime.admission.run, runtime.sessions)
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
        await _close_the_books(runtime)
        root.cancel_scope.cancel()
    store.close()


async def _close_the_books(runtime: Runtime) -> None:
    """If the store cannot be written, the next daemon recovers as after a crash."""
    unused = runtime.sessions.cursors.unused
    runtime.store.write(lambda db: release_positions(db, unused))
    with contextlib.suppress(DlgtError):
        await runtime.sessions.peers.leave()
    _log.info("daemon.stopped")


async def _accept_clients(runtime: Runtime, listener: socket.socket) -> None:
    listener.setblocking(False)
    while True:
        await trio.lowlevel.wait_readable(listener)
        try:
            for _ in range(_ACCEPTED_AT_ONCE):
                connection = listener.accept()[0]
                runtime.connections += 1
                runtime.sessions.changes.notify()
                runtime.tasks.start_soon(serve_connection, runtime, connection)
        except BlockingIOError, ConnectionAbortedError:
            continue
        except OSError as error:  # out of descriptors or memory; the client waits in the queue
            _log.warning("accept.failed", extra={"cause": error.strerror})
            await trio.sleep(0.1)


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
    await directory.changes.until(
        lambda: not any(session.is_supervised for session in directory.active.values())
    )
    with contextlib.suppress(DlgtError):
        await runtime.store.flush()
    await directory.changes.until(lambda: not runtime.connections, _LAST_REPLIES_SECONDS)


async def check_for_updates(runtime: Runtime, origin: Origin) -> None:
    while True:
        with contextlib.suppress(OSError):  # the last answer stands
            runtime.latest_version = await trio.to_thread.run_sync(
                newer_release, origin, abandon_on_cancel=True
            )
        await trio.sleep(UPDATE_CHECK_SECONDS)
