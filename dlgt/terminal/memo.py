"""A cache for lookups that are too hot for a function call."""

from collections.abc import Callable

MAX_ENTRIES = 2048


class Memo[Key, Value](dict[Key, Value]):
    """A dict that computes what it lacks, and starts afresh when it is full."""

    def __init__(
        self, compute: Callable[[Key], Value], worth_keeping: Callable[[Key], bool] = lambda _: True
    ) -> None:
        self._compute = compute
        self._worth_keeping = worth_keeping

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if self._worth_keeping(key):
            if len(self) >= MAX_ENTRIES:
                self.clear()
            self[key] = value
        return value
