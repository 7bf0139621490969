"""A daemon's parts in this process, with no Harness running, for tests on a virtual clock."""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import trio

from dlgt.core.inputs import Ready
from dlgt.core.journal import Retention
from dlgt.core.spec import Spec
from dlgt.daemon.inbox import Waiting
from dlgt.daemon.server import assemble
from dlgt.harness.interface import Host, Prompt
from dlgt.paths import Paths
from dlgt.store import turns
from dlgt.store.codec import new_key
from dlgt.store.schema import open_current
from dlgt.store.store import Store


class InlineStore(Store):
    """It writes on trio's thread, since a virtual clock would jump while another one worked."""

    def __init__(self, path):
        writer = open_current(path, lambda db: False)
        writer.execute("PRAGMA synchronous=OFF")
        super().__init__(path, writer)

    async def _attempt(self, batch):
        return self._transact(batch)


@contextlib.asynccontextmanager
async def open_runtime(home, retention=None, daemon="test"):
    paths = Paths(str(home))
    with contextlib.closing(InlineStore(paths.store)) as store:
        async with trio.open_nursery() as tasks:
            tasks.start_soon(store.run)
            host = Host(home=Path(home), tasks=tasks, link=SimpleNamespace(daemon=daemon))
            yield assemble(paths, store, host, retention or Retention())
            tasks.cancel_scope.cancel()


async def open_session(runtime, provider_id="first"):
    session = runtime.sessions.add("claude", Spec(title="t", cwd=Path("/")), None)
    session.is_supervised = True  # by the test, which also plays its Harness
    session.identify(provider_id, None)
    session.apply(Ready())
    await runtime.store.flush()
    return session


def submit(session, prompt="work"):
    turn = new_key()
    session.write(lambda db: turns.add(db, turn, session.key, prompt, None))
    session.inbox.add(Waiting(turn, Prompt(prompt)))
