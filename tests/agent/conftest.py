import pytest

from tests.agent.client import Client
from tests.agent.provider import Provider, calling


@pytest.fixture
async def provider(nursery):
    await (provider := Provider()).start(nursery)
    yield provider
    assert provider.violations == []


@pytest.fixture
async def client(tmp_path, provider):
    async with Client(tmp_path, provider).running() as client:
        yield client


@pytest.fixture(params=["anthropic/m", "openai/m", "local/m"])
def model(request):
    return request.param


@pytest.fixture
async def use(client, provider):
    """Have the model make one call, and return its status and output."""
    session = await client.open("local/m", "tool_output_bytes=1000")

    async def use(tool, **arguments):
        provider.will(calling(tool, **arguments))
        turn = await session.ask()
        assert turn.ending == "end_turn"
        return turn.results[0]

    return use
