"""The newest raw output of a Session."""

MAX_BYTES = 8 * 1024 * 1024


class RawRing:
    """Bytes addressed by their offset from the Session's first."""

    def __init__(self, limit: int = MAX_BYTES) -> None:
        self.end = 0
        self._limit = limit
        self._data = bytearray()

    @property
    def start(self) -> int:
        return self.end - len(self._data)

    def append(self, data: bytes) -> None:
        self.end += len(data)
        self._data += data
        del self._data[: -self._limit]  # a bytearray drops its front without copying

    def read(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes from `offset`, which must not be below `start`."""
        index = offset - self.start
        return bytes(self._data[index : index + count])
