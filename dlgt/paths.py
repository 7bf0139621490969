"""Where dlgt keeps things. The client imports this on every call, so paths are plain strings."""

import os
lazy from collections.abc import Callable, Mapping

from dlgt import __version__
from dlgt.protocol.errors import invalid

_MAX_SOCKET_PATH_BYTES = 103  # on macOS; Linux allows four more


class Paths:
    def __init__(
        self, home: str, socket: str | None = None, environment: Mapping[str, str] = os.environ
    ) -> None:
        self.environment = environment
        self.config = config_path(environment)
        self.home = os.path.abspath(home)
        self.versions = os.path.join(self.home, "run")
        self.is_socket_chosen = socket is not None
        self.socket = os.path.abspath(socket) if socket else self.socket_of(__version__)
        # What belongs to the daemon of that socket: its locks, its log and its launches.
        self.private = f"{self.socket}.d"
        self.start_lock = os.path.join(self.private, "start.lock")
        self.daemon_lock = os.path.join(self.private, "daemon.lock")
        self.stderr = os.path.join(self.private, "stderr")
        self.launches = os.path.join(self.private, "launches")
        self.store = os.path.join(self.home, "state.sqlite")
        self.daemons = os.path.join(self.home, "daemons")
        self.log = os.path.join(self.private, "log.jsonl")
        self.cache = os.path.join(self.home, "cache")

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Paths:
        home = _at_home(environment.get("DLGT_HOME") or "~/.dlgt", environment)
        return cls(home, environment.get("DLGT_SOCKET") or None, environment)

    def socket_of(self, version: str) -> str:
        return os.path.join(self.versions, version, "dlgt.sock")

    def sockets_by_version(self) -> dict[str, str]:
        """This version's socket, then those of other versions. Any of them may be stale."""
        try:
            others = [] if self.is_socket_chosen else sorted(os.listdir(self.versions))
        except OSError:
            others = []
        sockets = {__version__: self.socket}
        for version in others:
            if version != __version__ and os.path.exists(self.socket_of(version)):
                sockets[version] = self.socket_of(version)
        return sockets

    def create(self) -> None:
        for directory in (self.home, self.private):
            os.makedirs(directory, mode=0o700, exist_ok=True)
            status = os.stat(directory)
            if status.st_uid != os.geteuid():
                raise PermissionError(f"{directory} belongs to another user")
            if status.st_mode & 0o1000:  # sticky, as /tmp is: not ours to close to others
                raise PermissionError(f"{directory} is a shared directory; use one inside it")
            if status.st_mode & 0o077:
                os.chmod(directory, 0o700)


def config_path(environment: Mapping[str, str] = os.environ) -> str:
    directory = environment.get("XDG_CONFIG_HOME") or "~/.config"
    path = environment.get("DLGT_CONFIG") or os.path.join(directory, "dlgt", "config.toml")
    return _at_home(path, environment)


def _at_home(path: str, environment: Mapping[str, str]) -> str:
    if path.startswith("~/") and (home := environment.get("HOME")):
        return home.rstrip("/") + path[1:]
    return os.path.expanduser(path)


def current_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise invalid("the current directory no longer exists; give cwd as a full path") from None


def at_socket_path(path: str, bind_or_connect: Callable[[str], None]) -> None:
    """A socket's address is limited in length, but only as spelled: a link can shorten it."""
    if len(os.fsencode(path)) <= _MAX_SOCKET_PATH_BYTES:
        bind_or_connect(path)
        return
    link = f"/tmp/dlgt-{os.urandom(8).hex()}"
    os.symlink(os.path.dirname(path), link)
    try:
        bind_or_connect(os.path.join(link, os.path.basename(path)))
    finally:
        os.unlink(link)
