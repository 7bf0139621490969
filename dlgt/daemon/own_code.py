"""An update replaces the installed package under a running daemon, which imports a Harness only
when it is first used. So the daemon reads those sources as it starts, and imports from memory.
"""

import os
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location

import dlgt

_NEVER_IN_THE_DAEMON = ("__pycache__", "cli", "client", "testing")


class _Loader(SourceFileLoader):
    """Cached bytecode is still used, if it is of this very source."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self._stats = super().path_stats(path)
        self._source = super().get_data(path)

    def path_stats(self, path: str) -> Mapping[str, object]:
        return self._stats

    def get_data(self, path: str) -> bytes:
        return self._source if path == self.path else super().get_data(path)


class _Finder(dict[str, _Loader]):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self:
            return None
        # The stubs still ask for `load_module`, which Python 3.15 has removed.
        return spec_from_file_location(name, self[name].path, loader=self[name])  # type: ignore[arg-type]


def keep_own_code() -> None:
    finder, (root,) = _Finder(), dlgt.__path__
    for directory, subdirectories, files in os.walk(root):
        subdirectories[:] = set(subdirectories).difference(_NEVER_IN_THE_DAEMON)
        package = f"dlgt{directory.removeprefix(root)}".replace(os.sep, ".")
        for file in files:
            name = f"{package}.{file.removesuffix('.py')}".removesuffix(".__init__")
            if file.endswith(".py") and name not in sys.modules:
                finder[name] = _Loader(name, os.path.join(directory, file))
    sys.meta_path.insert(0, finder)
