"""`api_burst.py dlgt COUNT PROMPT` or `sdk COUNT BODY`: print how long that many turns take."""

import json
import os
import resource
import sys
import time

import trio


def through_dlgt(prompt):
    async def turn():
        params = {"harness": "api", "model": "anthropic/scripted", "prompt": prompt}
        params |= {"cwd": os.getcwd(), "environment": dict(os.environ)}
        async with await trio.open_unix_socket(socket) as stream:
            request = {"id": 1, "method": "session.run", "params": params}
            await stream.send_all(json.dumps(request).encode() + b"\n")
            return json.loads(await stream.receive_some())["result"]["result"]["final_text"]

    from dlgt.paths import Paths

    socket = Paths.from_environment().socket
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
