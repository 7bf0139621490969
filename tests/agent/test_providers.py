import itertools
import json

import pytest
import trio

from dlgt.agent import clients
from dlgt.jsonrpc import RpcError
from tests.agent.client import KEY
from tests.agent.provider import Refuses, Says, Sends, calling, event

READ = ("read", {"path": "missing"})


async def test_an_answer_is_streamed_and_metered(client, provider, model):
    provider.will(Says("Hello, 世界"))
    turn = await (await client.open(model)).ask("/not a command\t\\")
    assert (turn.ending, turn.text, len(turn.chunks)) == ("end_turn", "Hello, 世界", 2)
    assert turn.usage == [
        {"input_tokens": 100, "cached_input_tokens": 20, "output_tokens": 10, "cost_usd": None}
    ]
    assert json.dumps("/not a command\t\\") in provider.last


async def test_reasoning_goes_back_intact_also_after_a_resume(client, provider, model):
    provider.will(Says(calls=(READ, READ), thinking="first idea"), Says("a", thinking="second one"))
    session = await client.open(model)
    await session.ask()
    assert "first idea" in provider.last
    await (await client.open(model, method="resume", source=session.id)).ask()
    assert "first idea" in provider.last and "second one" in provider.last
    assert ("sealed" in provider.last) == (model != "local/m")


@pytest.mark.parametrize("other", ["anthropic/n", "openai/n", "local/n"])
async def test_one_turn_may_use_another_model(client, provider, model, other):
    provider.will(Says("narration", calls=(READ,), thinking="private"), Says("first answer"))
    session = await client.open(model, effort="low")
    await session.ask()
    provider.will(Says(calls=(READ,), thinking="other"))
    assert (await session.ask(model=other, effort="high")).ending == "end_turn"
    assert provider.requests[-1]["model"] == "n"
    assert '"high"' in provider.last and "first answer" in provider.last
    assert ("private" in provider.last) == (model[:-1] == other[:-1])
    await session.ask()
    assert provider.requests[-1]["model"] == "m"
    assert '"low"' in provider.last and "private" in provider.last


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (
            "anthropic/m",
            {
                "output_config": {"effort": "high"},
                "thinking": {"type": "adaptive"},
                "max_tokens": 99,
                "cache_control": {"type": "ephemeral", "ttl": "1h"},
            },
        ),
        ("openai/m", {"reasoning": {"effort": "high"}, "max_output_tokens": 99, "store": False}),
        ("local/m", {"reasoning_effort": "high", "max_tokens": 99}),
    ],
)
async def test_options_reach_the_request(client, provider, model, expected):
    session = await client.open(model, "max_output_tokens=99", "cache=1h", effort="high")
    await session.ask()
    assert provider.requests[0].items() >= expected.items()
    assert provider.requests[0].get("prompt_cache_key") == (session.id if "open" in model else None)
    assert (KEY in str(provider.headers)) == (model != "local/m")
    await (await client.open(model, "cache=off")).ask()
    assert not any(word in provider.last for word in ("cache_", "effort", "thinking"))


async def test_a_stream_with_no_stop_reason_is_retried_and_never_completes(client, provider, model):
    provider.will(Says("half", stop=None), Says("half", stop=None))
    session = await client.open(model, "retries=1")
    turn = await session.ask()
    assert (turn.ending, len(turn.retries)) == ("PROVIDER_ERROR", 1)
    assert "no stop reason" in turn.failure["message"]
    assert (await session.ask()).text == "ok"
    assert "half" not in provider.last


@pytest.mark.parametrize(
    ("stop", "cause"), [("length", "OUTPUT_LIMIT"), ("refusal", "PROVIDER_ERROR")]
)
async def test_a_reply_that_was_cut_short_fails_and_runs_nothing(
    client, provider, model, stop, cause
):
    write = ("write", {"path": "made", "content": "x"})
    provider.will(Says("so far", calls=(write,), thinking="hm", stop=stop))
    session = await client.open(model)
    turn = await session.ask()
    assert (turn.ending, turn.text, turn.results) == (cause, "so far", [])
    assert (await session.ask()).ending == "end_turn"
    assert "so far" in provider.last and not (client.work / "made").exists()


@pytest.mark.parametrize(
    ("refusal", "cause", "requests"),
    [
        (Refuses(429), "RATE_LIMITED", 3),
        (Refuses(429, code="insufficient_quota"), "RATE_LIMITED", 1),
        (Refuses(529), "PROVIDER_ERROR", 3),
        (Refuses(401, f"bad key {KEY}"), "AUTHENTICATION_FAILED", 1),
        (Refuses(404, "no such model"), "PROVIDER_ERROR", 1),
        (Refuses(400, "prompt is too long"), "PROMPT_REJECTED", 1),
    ],
)
@pytest.mark.parametrize("model", ["anthropic/m", "openai/m"])
async def test_only_what_may_pass_is_retried(client, provider, model, refusal, cause, requests):
    provider.will(*[refusal] * 3)
    turn = await (await client.open(model, "retries=2")).ask()
    assert (turn.ending, len(provider.requests), len(turn.retries)) == (
        cause,
        requests,
        requests - 1,
    )
    assert turn.failure["provider_code"] == refusal.code
    assert KEY not in turn.failure["message"]


async def test_commentary_is_not_the_answer_and_keeps_its_phase(client, provider):
    def message(phase, text):
        item = {"type": "message", "role": "assistant", "phase": phase}
        item["content"] = [{"type": "output_text", "text": text}]
        return {"type": "response.output_item.done", "item": item}

    events = [
        {"type": "response.output_text.delta", "delta": "Looking."},
        message("commentary", "Looking."),
        message("final_answer", "Found."),
        {"type": "response.completed", "response": {}},
    ]
    provider.will(Sends(map(event, events)))
    session = await client.open("openai/m")
    assert (await session.ask()).text == "Found."
    await session.ask()
    assert '"phase": "commentary"' in provider.last


async def test_an_error_inside_a_stream_is_retried(client, provider, model):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider.will(Sends([event(error)]))
    turn = await (await client.open(model)).ask()
    assert (turn.text, turn.retries) == ("ok", ["Overloaded"])


@pytest.mark.parametrize("junk", [b"<html>", b"event: x\ndata: {\n\n", b"event: x\ndata: 5\n\n"])
async def test_junk_fails_the_turn(client, provider, model, junk):
    provider.will(Sends([junk]))
    assert (await (await client.open(model, "retries=0")).ask()).ending == "PROVIDER_ERROR"


async def test_an_endless_response_is_cut_off(client, provider, model, monkeypatch):
    monkeypatch.setattr(clients, "MAX_RESPONSE_BYTES", 2**20)
    provider.will(Sends(itertools.repeat(b"x" * 65536)))
    assert (await (await client.open(model)).ask()).ending == "OUTPUT_LIMIT"


async def test_a_stalled_stream_is_given_up(client, provider, mock_clock):
    provider.will(Says("half", stop=None, stalls=True))
    turn = (await client.open("anthropic/m", "retries=0", "stall_seconds=20")).start()
    await client.until("session/update")
    mock_clock.autojump_threshold = 0
    assert (await turn.ended()).failure["message"] == "the provider sent nothing for 20 s"


async def test_retry_after_is_honoured(client, provider, mock_clock):
    provider.will(Refuses(429, headers={"retry-after": "42"}))
    turn = (await client.open("openai/m")).start()
    await client.until("_dlgt/retrying")
    mock_clock.jump(41)
    await trio.testing.wait_all_tasks_blocked()
    assert len(provider.requests) == 1
    mock_clock.jump(1)
    assert (await turn.ended()).text == "ok"


async def test_an_unreachable_server_is_named(client):
    client.providers["down"] = {"base_url": "http://user:secret@127.0.0.1:1/v1"}
    turn = await (await client.open("down/m", "retries=0")).ask()
    assert turn.failure["message"].startswith("the connection to 127.0.0.1:1 failed")


async def test_each_session_has_its_own_key_and_proxy(client, provider):
    first = await client.open("openai/m")
    client.environment |= {"OPENAI_API_KEY": "second", "http_proxy": provider.url}
    second = await client.open("openai/m")
    client.environment |= {"NO_PROXY": "127.0.0.1"}
    for session in (first, second, await client.open("openai/m")):
        await session.ask()
    keys = [headers["authorization"] for headers in provider.headers]
    assert keys == [f"Bearer {KEY}", "Bearer second", "Bearer second"]
    assert provider.targets == ["/v1/responses", f"{provider.url}/v1/responses", "/v1/responses"]


async def test_reasoning_that_the_provider_refuses_is_left_out(client, provider, model):
    provider.will(
        Says("a", thinking="stale"), Refuses(400, "Invalid `signature` in `thinking` block")
    )
    session = await client.open(model)
    await session.ask()
    assert (await session.ask()).text == "ok"
    assert "stale" not in provider.last


@pytest.mark.parametrize("odd", [Says(""), Says(" \n"), Says("", thinking="t"), Says("\ud83d")])
async def test_an_odd_reply_does_not_spoil_the_conversation(client, provider, model, odd):
    provider.will(odd)
    session = await client.open(model)
    assert [(await session.ask()).ending for _ in range(2)] == ["end_turn"] * 2


async def test_the_budget_is_checked_before_each_call(client, provider):
    provider.will(*[calling("read", path="x")] * 5)
    turn = await (await client.open("local/m")).ask(tokenLimit=200)
    assert (turn.ending, len(provider.requests)) == ("BUDGET_EXCEEDED", 2)


async def test_a_bad_choice_is_refused_before_any_call(client, provider):
    del client.environment["OPENAI_API_KEY"]
    with pytest.raises(RpcError, match="OPENAI_API_KEY is not set"):
        await client.open("local/m", "judge=openai/m")
    session = await client.open("anthropic/m")
    for choice in ({"model": "openai/m"}, {"model": "nobody/m"}, {"effort": "minimal"}):
        assert (await session.ask(**choice)).ending == "PROMPT_REJECTED"
    assert provider.requests == []


async def test_models_come_from_each_provider_that_answers(client):
    del client.environment["OPENAI_API_KEY"]
    client.providers["down"] = {"base_url": "http://127.0.0.1:1/v1"}
    params = {"providers": client.providers, "environment": client.environment}
    catalog = await client.peer.call("_dlgt/models", params)
    ids = [model["id"] for model in catalog["models"]]
    assert ids == ["anthropic/big", "anthropic/small", "local/big", "local/small"]
    assert (catalog["models"][0]["context_tokens"], list(catalog["failures"])) == (9000, ["down"])
