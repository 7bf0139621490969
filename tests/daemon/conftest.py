import pytest

from specs.in_process import open_runtime


@pytest.fixture
async def runtime(tmp_path):
    async with open_runtime(tmp_path) as runtime:
        yield runtime
