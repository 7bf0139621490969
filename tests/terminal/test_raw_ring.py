from hypothesis import given, settings
from hypothesis import strategies as st

from dlgt.terminal.raw import RawRing


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(1, 40), st.integers(1, 9), st.lists(st.binary(max_size=30)), st.integers(0, 50))
def test_it_reads_as_the_end_of_all_that_was_written(limit, block_bytes, writes, count):
    ring, written = RawRing(limit, block_bytes), b""
    for data in writes:
        ring.append(data)
        written += data
    assert (ring.start, ring.end) == (max(len(written) - limit, 0), len(written))
    for offset in range(ring.start, ring.end + 12):
        assert ring.read(offset, count) == written[offset : offset + count]
