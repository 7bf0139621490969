import copy

import pytest

from dlgt.testing.model.strict import violation
from tests.agent.provider import Says


def messages(body):
    return body["messages"]


FAULTS = {
    "anthropic/m": {
        "without `tool_result`": lambda body: messages(body)[2].update(content="hello"),
        "unexpected `tool_use_id`": lambda body: messages(body)[1]["content"].pop(),
        "Invalid `signature`": lambda body: messages(body)[1]["content"][0].pop("signature"),
        "`thinking` block": lambda body: body.update(system="changed since"),
        "non-whitespace": lambda body: messages(body)[0].update(content=" "),
        "valid dictionary": lambda body: messages(body)[1]["content"][-1].update(input="{"),
    },
    "openai/m": {
        "No tool output": lambda body: body["input"].pop(),
        "No tool call": lambda body: body["input"].pop(2),
        "not persisted": lambda body: body["input"][1].pop("encrypted_content"),
        "following item": lambda body: body.update(input=body["input"][:2]),
    },
    "local/m": {
        "followed by tool messages": lambda body: messages(body).pop(),
        "must respond": lambda body: messages(body).pop(2),
    },
}


@pytest.mark.parametrize(("model", "said"), [(m, said) for m in FAULTS for said in FAULTS[m]])
async def test_a_damaged_request_is_refused(client, provider, model, said):
    provider.will(Says(calls=(("read", {"path": "x"}),), thinking="hm"))
    await (await client.open(model)).ask()
    body, path = copy.deepcopy(provider.requests[-1]), provider.targets[-1]
    assert violation(path, body) is None
    FAULTS[model][said](body)
    assert said in violation(path, body)
