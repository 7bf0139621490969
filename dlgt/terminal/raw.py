"""The newest raw output of a Session."""

from compression import zstd

MAX_BYTES = 8 * 1024 * 1024
_BLOCK_BYTES = 64 * 1024


class RawRing:
    """Bytes addressed by their offset from the Session's first.

    All but the newest are in compressed blocks: they are seldom read, and a TUI repeats itself.
    """

    __slots__ = ("_block_bytes", "_blocks", "_limit", "_newest", "end")

    def __init__(self, limit: int = MAX_BYTES, block_bytes: int = _BLOCK_BYTES) -> None:
        self.end = 0
        self._limit = limit
        self._block_bytes = block_bytes
        self._blocks: list[bytes] = []
        self._newest = bytearray()

    @property
    def _held(self) -> int:
        return len(self._blocks) * self._block_bytes + len(self._newest)

    @property
    def start(self) -> int:
        return self.end - min(self._held, self._limit)

    def append(self, data: bytes) -> None:
        self.end += len(data)
        self._newest += data
        while len(self._newest) >= (size := self._block_bytes):
            self._blocks.append(zstd.compress(self._newest[:size], level=1))
            del self._newest[:size]
            del self._blocks[: -(self._limit // size + 1)]

    def read(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes from `offset`, which must not be below `start`."""
        first, skipped = divmod(offset - (self.end - self._held), self._block_bytes)
        stop = first + (skipped + count - 1) // self._block_bytes + 1
        pieces: list[bytes | bytearray] = [zstd.decompress(b) for b in self._blocks[first:stop]]
        if first <= len(self._blocks) < stop:
            pieces.append(self._newest)
        return b"".join(pieces)[skipped : skipped + count]
