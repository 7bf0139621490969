"""The processes of one launch: each runs under a keeper, and all end when the scope is left."""

import contextlib
import ctypes
import os
import resource
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import psutil
import trio
from attrs import define, field, frozen
from ptyprocess import PtyProcess

from dlgt.process.reaper_link import ReaperLink
from reaper.sweep import GRACE_SECONDS, MARKER_VARIABLE, end_commands, end_launches, has_commands

_PR_SET_CHILD_SUBREAPER = 36
# Read before the daemon raises its own: programs that use select() break above the usual one.
CALLERS_DESCRIPTOR_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)
_LIBC = ctypes.CDLL(None)
_SETTABLE_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}


@frozen
class Command:
    argv: Sequence[str]
    cwd: Path
    environment: Mapping[str, str] = field(repr=False)


@frozen
class _Keeper:
    pid: int
    fd: int
    collect: Callable[[], object]
    input_fd: int = -1
    error_fd: int = -1


@define
class Program:
    """A running command. `fd` is its PTY's master, or the pipe that has its output."""

    fd: int
    _keeper: psutil.Process
    _reports: int
    _collect: Callable[[], object]
    # Only for one that was started `with_input`.
    input_fd: int
    error_fd: int
    _started_at: float = field(factory=time.time)
    returncode: int | None = None  # set by `wait`; negative for a signal

    async def wait(self) -> str:
        """Wait for the command to exit, and describe how it did. Call this once."""
        own_pid, pending = None, b""
        while True:
            await trio.lowlevel.wait_readable(self._reports)
            if not (data := os.read(self._reports, 4096)):
                return "was lost with its parent process"
            *lines, pending = (pending + data).split(b"\n")
            for line in lines:
                pid, _, code = line.partition(b" ")
                own_pid = own_pid or pid
                if code and pid == own_pid:
                    self.returncode = status = int(code)
                    if status < 0:
                        return f"was killed by signal {-status}"
                    return f"exited with status {status}"

    async def until_deserted(self) -> None:
        """After `wait`: return once nothing that the command started is left."""
        while True:
            await trio.lowlevel.wait_readable(self._reports)
            if not os.read(self._reports, 4096):
                return

    async def has_commands(self) -> bool:
        return await trio.to_thread.run_sync(has_commands, self._keeper)

    async def end_commands(self, since: float) -> None:
        """Kill the commands that it has started since that time of day."""
        # psutil dates processes from a boot time that is rounded to the second.
        started_after = self._keeper.create_time() + (since - self._started_at)
        await trio.to_thread.run_sync(end_commands, self._keeper, started_after)


class ProcessTree:
    def __init__(self, link: ReaperLink) -> None:
        # Told of each keeper's pid, and whether it has started or has ended.
        self.on_keeper: Callable[[int, bool], None] = lambda pid, is_running: None
        self._grace = 0.0
        self._link = link
        self._marker = f"{link.daemon}-{secrets.token_hex(8)}"
        self._programs: list[Program] = []
        self._is_used = False

    @property
    def keepers(self) -> list[psutil.Process]:
        """Every process of the launch descends from one of these."""
        return [program._keeper for program in self._programs]

    def allow_clean_exit(self) -> None:
        """Send SIGTERM and wait a moment when the scope is left, before killing."""
        self._grace = GRACE_SECONDS

    async def start_on_pty(self, command: Command, rows: int, cols: int) -> Program:
        return await self._start(command, partial(_fork_on_pty, (rows, cols)))

    async def start_piped(self, command: Command, *, with_input: bool = False) -> Program:
        """`with_input` gives it a pipe as standard input, and keeps its standard error apart."""
        return await self._start(command, partial(_fork_piped, with_input))

    async def _start(
        self,
        command: Command,
        fork: Callable[[list[str], tuple[int, int], Callable[[], None]], _Keeper],
    ) -> Program:
        reports, report_end = os.pipe()
        self._is_used = True
        keeper_argv = [sys.executable, "-IS", self._link.keeper_script, str(report_end)]
        keeper_argv.append(self._marker)  # for a later daemon, if the reaper dies with this one
        prepare = partial(self._become_keeper, command, report_end)
        try:
            forking = partial(fork, keeper_argv, (report_end, self._link.fd), prepare)
            keeper = await trio.to_thread.run_sync(_with_signals_blocked, forking)
        except BaseException:
            os.close(reports)
            raise
        finally:
            os.close(report_end)
        for fd in {keeper.fd, keeper.input_fd, keeper.error_fd} - {-1}:
            os.set_blocking(fd, False)
        process = psutil.Process(keeper.pid)
        program = Program(
            keeper.fd, process, reports, keeper.collect, keeper.input_fd, keeper.error_fd
        )
        self._programs.append(program)
        self._link.register(self._marker, keeper.pid)
        self.on_keeper(keeper.pid, True)
        return program

    def _become_keeper(self, command: Command, reports: int) -> None:
        """Runs between fork and exec. The program starts now, while the keeper is still loading."""
        self._link.announce(self._marker, os.getpid())
        os.close(self._link.fd)
        if sys.platform == "linux":
            _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        if (pid := os.fork()) == 0:
            _execute(command, self._marker)
        os.write(reports, b"%d\n" % pid)
        os.set_inheritable(reports, True)

    async def end(self, program: Program) -> None:
        """Kill one program and its descendants, ahead of the rest."""
        with trio.CancelScope(shield=True):
            self._programs.remove(program)
            await trio.to_thread.run_sync(_end, [program], [], 0)
            self._link.forget_keeper(self._marker, program._keeper.pid)
            self.on_keeper(program._keeper.pid, False)


@contextlib.asynccontextmanager
async def open_process_tree(link: ReaperLink) -> AsyncIterator[ProcessTree]:
    tree = ProcessTree(link)
    try:
        yield tree
    finally:
        if tree._is_used:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(_end, tree._programs, [tree._marker], tree._grace)
            link.forget(tree._marker)
            for keeper in tree.keepers:
                tree.on_keeper(keeper.pid, False)


def _with_signals_blocked(fork: Callable[[], _Keeper]) -> _Keeper:
    """A keeper has them blocked from birth. If the daemon died just then, the PTY's SIGHUP would
    run the daemon's handler in the child, and wait for ever on a lock that another thread held.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SETTABLE_SIGNALS)
    try:
        return fork()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end(programs: list[Program], markers: list[str], grace: float) -> None:
    end_launches([program._keeper for program in programs], markers, grace)
    for program in programs:
        program._collect()
        os.close(program._reports)


def _execute(command: Command, marker: str) -> NoReturn:
    try:
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        for number in _SETTABLE_SIGNALS:  # an ignored signal would stay ignored across exec
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        resource.setrlimit(resource.RLIMIT_NOFILE, CALLERS_DESCRIPTOR_LIMIT)
        os.chdir(command.cwd)
        environment = {**command.environment, MARKER_VARIABLE: marker, "PWD": str(command.cwd)}
        os.execve(command.argv[0], list(command.argv), environment)
    except OSError as error:
        os.write(2, f"{error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _fork_on_pty(
    size: tuple[int, int], argv: list[str], fds: tuple[int, int], prepare: Callable[[], None]
) -> _Keeper:
    process = PtyProcess.spawn(argv, dimensions=size, pass_fds=fds, preexec_fn=prepare)
    process.delayafterclose = 0

    def collect() -> None:
        process.wait()
        process.close()

    return _Keeper(process.pid, process.fd, collect)


def _fork_piped(
    with_input: bool, argv: list[str], fds: tuple[int, int], prepare: Callable[[], None]
) -> _Keeper:
    process = subprocess.Popen(
        argv,
        stdin=subprocess.PIPE if with_input else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if with_input else subprocess.STDOUT,
        start_new_session=True,
        pass_fds=fds,
        preexec_fn=prepare,
    )
    output, *others = (p.fileno() for p in (process.stdout, process.stdin, process.stderr) if p)
    return _Keeper(process.pid, output, partial(process.__exit__, None, None, None), *others)
