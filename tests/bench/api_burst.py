"""`api_burst.py dlgt COUNT PROMPT` or `sdk COUNT BODY`: print how long that many turns take."""

import json
import resource
import sys
import time

import trio


def through_dlgt(prompt):
    import dlgt

    client = dlgt.AsyncClient()

    async def turn():
        ran = await client.run(prompt, harness="api", model="anthropic/scripted")
        return ran.result.final_text

    return turn


def through_the_sdk(body):
    import anthropic

    client, arguments = anthropic.AsyncAnthropic(), json.loads(body)

    async def turn():
        async with await client.messages.create(**arguments) as events:
            return "".join([e.delta.text async for e in events if e.type == "content_block_delta"])

    return turn


async def main(side, count, argument):
    async def checked_turn():
        assert await turn() == "done"

    turn = {"dlgt": through_dlgt, "sdk": through_the_sdk}[side](argument)
    await checked_turn()
    started = time.perf_counter()
    async with trio.open_nursery() as tasks:
        for _ in range(int(count)):
            tasks.start_soon(checked_turn)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))
    trio.run(main, *sys.argv[1:])
