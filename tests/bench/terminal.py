"""The emulator beside pyte's HistoryScreen, on the same bytes in the same reads."""

import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import pyte

from dlgt.core.rows import MAX_ROWS, StableRows
from dlgt.terminal.emulator import Emulator
from dlgt.terminal.sequences import ACTIONS

ROWS, COLS = 24, 120
READ_SIZE = 4096
ROUNDS = 3
CAPTURES = Path(__file__).parents[1] / "terminal" / "captures"

Feed = Callable[[bytes], object]


def ours() -> Feed:
    return Emulator(ROWS, COLS, StableRows()).feed


def stock() -> Feed:
    return pyte.ByteStream(pyte.HistoryScreen(COLS, ROWS, history=MAX_ROWS)).feed


def plain_text(lines: int) -> bytes:
    words = b"the quick brown fox jumps over the lazy dog " * 3
    return b"".join(b"%6d %s\r\n" % (n, words[: 20 + n * 7 % 80]) for n in range(lines))


def play(feed: Feed, data: bytes) -> None:
    for start in range(0, len(data), READ_SIZE):
        feed(data[start : start + READ_SIZE])


def seconds(make: Callable[[], Feed], streams: list[bytes]) -> float:
    ACTIONS.clear()  # Each round pays for parsing, as a daemon's first Session does.
    feeds = [make() for _ in streams]
    started = time.process_time()
    for feed, data in zip(feeds, streams, strict=True):
        play(feed, data)
    return time.process_time() - started


def megabytes_kept(make: Callable[[], Feed], data: bytes) -> float:
    tracemalloc.start()
    feed = make()
    play(feed, data)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return kept / 1e6


def main() -> None:
    workloads = {
        f"{name} captures": [path.read_bytes() for path in sorted(CAPTURES.glob(f"{name}-*.raw"))]
        for name in ("claude", "codex")
    }
    workloads["plain text"] = [plain_text(2_000)]
    print(f"{'':24}{'dlgt':>9}{'pyte':>9}{'ratio':>8}")
    for name, streams in workloads.items():
        rounds = [(seconds(ours, streams), seconds(stock, streams)) for _ in range(ROUNDS)]
        megabytes = sum(map(len, streams)) / 1e6
        fast, slow = (megabytes / min(times) for times in zip(*rounds, strict=True))
        print(f"{name + ', MB/s':24}{fast:9.2f}{slow:9.2f}{fast / slow:7.0f}x")
    full = plain_text(MAX_ROWS + ROWS)
    small, large = megabytes_kept(ours, full), megabytes_kept(stock, full)
    print(f"{f'{MAX_ROWS:,} rows, MB':24}{small:9.2f}{large:9.2f}{large / small:7.0f}x")


if __name__ == "__main__":
    main()
