"""The store's records of executions: reading them, adding them up and deleting them."""

import contextlib
from functools import partial

import attrs
import trio

from dlgt.daemon import lineage, worktrees
from dlgt.daemon.launching import published
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Session
from dlgt.protocol import requests
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Removal, Removed, Stats, Turn, Turns, Worktree
from dlgt.store import sessions, stats, turns
from dlgt.store.codec import now_ms

_PAGE_BYTES = 16 * 1024 * 1024
_FOREVER = 2**63 - 1


async def list_turns(runtime: Runtime, request: requests.ListTurns) -> Turns:
    session, db = runtime.sessions.find(request.session), runtime.store.db
    found = session.record.executions_after(request.after, request.limit + 1, newest=request.newest)
    listed: list[Turn] = []
    size = 0
    for kept in found[: request.limit]:
        prompt, request_id = turns.request_of(db, session.key, kept.head.execution_seq)
        fields = attrs.asdict(kept.whole(), recurse=False)
        listed.append(Turn(prompt=prompt, request_id=request_id, **fields))
        if (size := size + kept.size + len(prompt or "")) > _PAGE_BYTES:
            break
    return Turns(listed[::-1] if request.newest else listed, has_more=len(listed) < len(found))


async def read_stats(runtime: Runtime, request: requests.ReadStats) -> Stats:
    since_ms = 0 if request.since_ms is None else now_ms() - request.since_ms
    return Stats(await runtime.store.read_aside(lambda db: stats.totals(db, request.by, since_ms)))


async def _ended(runtime: Runtime, address: str) -> Session:
    session = runtime.sessions.find(address)
    if not session.state.is_terminal:
        error = DlgtError(
            "SESSION_UNAVAILABLE", f"session is {session.state}", hint="stop it first"
        )
        raise session.about(error)
    await published(session)
    return session


async def _delete(runtime: Runtime, session: Session) -> None:
    await runtime.store.commit(partial(sessions.delete, key=session.key))
    with contextlib.suppress(DlgtError):  # its Harness may have been uninstalled
        await session.harness.forget(runtime.workplaces.host, session.id.partition(":")[2])


async def remove(runtime: Runtime, request: requests.Read) -> Removed:
    session, db = await _ended(runtime, request.session), runtime.store.db
    count, _ = turns.prunable(db, session.key, 0, _FOREVER)
    await _delete(runtime, session)
    worktree = None
    if checkout := session.spec.checkout:
        is_shared = sessions.works_under(db, str(checkout.path), apart_from=session.key)
        kept = "another Session works in it" if is_shared else await worktrees.remove(checkout)
        worktree = Worktree(str(checkout.path), checkout.branch, kept)
    return Removed([Removal(session.id, count, True, worktree)], dry_run=False)


async def prune(runtime: Runtime, request: requests.Prune) -> Removed:
    """By age, a Session with nothing newer goes whole, unless `rm` is needed for its worktree."""
    if (request.keep_turns is None) == (request.older_than_ms is None):
        raise invalid("give either keep_turns or older_than")
    db, removals = runtime.store.db, []
    if request.session:
        keys = [(await _ended(runtime, request.session)).key]
    elif lineage.is_guarded(lineage.CALLER.get()):
        raise lineage.forbidden("a guarded worker may prune only one of its descendants")
    else:
        keys = sessions.ended(db)
    before_ms = _FOREVER if request.older_than_ms is None else now_ms() - request.older_than_ms
    for key in keys:
        await trio.lowlevel.checkpoint()
        if (row := sessions.by_key(db, key)) is None or row.is_live:
            continue
        shown = row.parse()
        count, up_to = turns.prunable(db, key, request.keep_turns or 0, before_ms)
        is_whole = (
            request.keep_turns is None and shown.updated_at_ms < before_ms and not shown.worktree
        )
        if not (count or is_whole):
            continue
        if is_whole and not request.dry_run:
            await _delete(runtime, runtime.sessions.at(key))
        elif not request.dry_run:
            await runtime.store.commit(partial(turns.prune, session=key, up_to=up_to))
        removals.append(Removal(shown.id, count, is_whole))
    return Removed(removals, request.dry_run)
