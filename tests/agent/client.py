"""An ACP client for the agent, both in this process, with the daemon's own terminals."""

import contextlib
import os

import trio

from dlgt.agent.clients import Clients
from dlgt.agent.history import History
from dlgt.agent.server import Server
from dlgt.changes import Changes
from dlgt.harness.api.terminals import Terminals
from dlgt.jsonrpc import Peer, RpcError
from dlgt.process.reaper_link import ReaperLink
from dlgt.process.tree import Command, open_process_tree

KEY = "dummy-provider-key"


class Client:
    def __init__(self, root, provider):
        self.root, self.provider = root, provider
        self.home, self.work = root / "home", root / "home" / "work"
        self.work.mkdir(parents=True, exist_ok=True)
        self.messages, self.asked, self.notes = [], [], []
        self.changes = Changes()
        self.environment = {
            "HOME": str(self.home),
            **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), KEY),
            "ANTHROPIC_BASE_URL": provider.url,
            "OPENAI_BASE_URL": f"{provider.url}/v1",
        }
        self.providers = {"local": {"base_url": f"{provider.url}/v1"}}

    @contextlib.asynccontextmanager
    async def running(self):
        (agent_reads, we_write), (we_read, agent_writes) = os.pipe(), os.pipe()
        self.history, link = History(self.root), ReaperLink(self.root, "test")
        self.peer = Peer(we_read, we_write, self._on_message)
        server = Server(agent_reads, agent_writes, self.history, Clients())
        try:
            async with open_process_tree(link) as tree, trio.open_nursery() as tasks:
                self.terminals = Terminals(self.peer, tree, tasks)
                tasks.start_soon(server.run)
                tasks.start_soon(self.peer.run)
                yield self
                tasks.cancel_scope.cancel()
        finally:
            self.history.store.close()
            for fd in (agent_reads, we_write, we_read, agent_writes, link.fd):
                os.close(fd)

    def _on_message(self, message):
        self.messages.append(message)
        if message.method.startswith("terminal/"):
            self.terminals.serve(message, 1, self._command)
        elif message.method == "_dlgt/take_notes":
            self.peer.reply(message, {"notes": self.notes})
            self.notes = []
        elif message.method == "session/request_permission":
            self.asked.append(message)
        self.changes.notify()

    def _command(self, argv):
        return Command(["/bin/bash", *argv[1:]], self.work, {"PATH": os.defpath})

    async def open(self, model, *options, method="new", source=None, **settings):
        meta = {"model": model, "options": options, "approval": "full", **settings}
        meta |= {"providers": self.providers, "environment": self.environment}
        params = {"cwd": str(self.work), "sessionId": source, "_meta": meta}
        return Conversation(self, (await self.peer.call(f"session/{method}", params))["sessionId"])

    async def next_request(self):
        await self.changes.until(lambda: self.asked)
        return self.asked.pop(0)

    def answer(self, request, option, reason=None):
        outcome = {"outcome": "selected", "optionId": option}
        self.peer.reply(request, {"outcome": outcome, "_meta": {"reason": reason}})

    async def until(self, method):
        await self.changes.until(lambda: any(m.method == method for m in self.messages))


class Conversation:
    def __init__(self, client, name):
        self.client, self.id, self.executions = client, name, 0

    def start(self, text="go", **meta):
        self.executions += 1
        return Turn(self, text, meta | {"execution": self.executions})

    async def ask(self, text="go", **meta):
        return await self.start(text, **meta).ended()

    async def call(self, method, **params):
        return await self.client.peer.call(method, {"sessionId": self.id, **params})


class Turn:
    """`ending` is the stop reason, or the cause of the failure."""

    def __init__(self, conversation, text, meta):
        self._client, self._over = conversation.client, trio.Event()
        self._first = len(self._client.messages)
        params = {"sessionId": conversation.id, "prompt": [{"type": "text", "text": text}]}
        self._client.peer.request("session/prompt", params | {"_meta": meta}, self._on_reply)

    def _on_reply(self, reply):
        self.failure = reply.data["failure"] if isinstance(reply, RpcError) else None
        self.ending = self.failure["code"] if self.failure else reply["stopReason"]
        messages = self._client.messages[self._first :]
        updates = [m.params["update"] for m in messages if m.method == "session/update"]
        self.chunks = [u for u in updates if u["sessionUpdate"] == "agent_message_chunk"]
        last = [c for c in self.chunks if c["messageId"] == self.chunks[-1]["messageId"]]
        self.text = "".join(chunk["content"]["text"] for chunk in last)
        ended = [u for u in updates if u["sessionUpdate"] == "tool_call_update"]
        self.results = [(u["status"], u["content"][0]["content"]["text"]) for u in ended]
        self.retries = [m.params["reason"] for m in messages if m.method == "_dlgt/retrying"]
        self.usage = [m.params["usage"] for m in messages if m.method == "_dlgt/spent"]
        self._over.set()

    async def ended(self):
        await self._over.wait()
        return self
