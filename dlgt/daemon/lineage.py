"""Workers that delegate: knowing which Session a caller is in, and what it may then do."""

import contextlib
from contextvars import ContextVar
from enum import Enum, auto
from pathlib import Path
from typing import Any

import psutil
from attrs import evolve

from dlgt.core.spec import Lineage, Spec
from dlgt.daemon.choices import is_looser
from dlgt.daemon.directory import Directory
from dlgt.daemon.peers import elsewhere
from dlgt.daemon.session import Session
from dlgt.process.peer import Peer
from dlgt.protocol.errors import DlgtError
from dlgt.protocol.replies import Approval
from dlgt.protocol.requests import Send
from reaper.sweep import marker_of_keeper

# The Session that the current call comes from, if it is a worker's.
CALLER: ContextVar[Session | None] = ContextVar("CALLER", default=None)
_RELATIVES = ("@self", "@parent")


class Access(Enum):
    """Who may call a method."""

    ANYONE = auto()
    ANCESTOR = auto()  # a guarded worker only for its descendants, or to launch one
    UNGUARDED = auto()
    OUTSIDER = auto()  # no worker at all


def forbidden(message: str) -> DlgtError:
    return DlgtError("FORBIDDEN", message)


def is_guarded(caller: Session | None) -> bool:
    return caller is not None and caller.spec.approval is not Approval.FULL


def identify_caller(directory: Directory, peer: Peer) -> Session | None:
    """By ancestry: a keeper adopts every orphan, so a worker cannot leave its tree."""
    keepers, others = directory.keepers, directory.peers.others()
    try:
        for process in peer.ancestry() if keepers or others else ():
            if process.pid in keepers:
                return keepers[process.pid]
            with contextlib.suppress(psutil.AccessDenied):
                marker = (marker_of_keeper(process) if others else None) or ""
                if owner := others.get(marker.partition("-")[0]):
                    raise elsewhere(owner, "the caller is a worker of")
    except psutil.NoSuchProcess:
        if others or any(map(is_guarded, keepers.values())):
            raise forbidden("the process that connected has gone, so it may be a worker") from None
    return None


def names_a_relative(request: Any) -> bool:
    addresses = (getattr(request, "session", None), *getattr(request, "sessions", ()))
    return any(address in _RELATIVES for address in addresses)


def authorize(directory: Directory, access: Access, request: Any) -> Any:
    """The request as it may run, with `@self` and `@parent` resolved."""
    caller = CALLER.get()
    if hasattr(request, "sessions"):
        request = evolve(request, sessions=tuple(_resolve(caller, a) for a in request.sessions))
    if address := getattr(request, "session", None):
        request = evolve(request, session=_resolve(caller, address))
    if caller is None or access is Access.ANYONE:
        return request
    if access is Access.OUTSIDER:
        raise forbidden("no worker may answer a request or attach; that is for its user")
    if hasattr(request, "max_depth"):  # or a resume could raise it
        request = evolve(request, max_depth=None)
    target = directory.lookup(request.session) if address else None
    if is_message := isinstance(request, Send) and _is_parent(caller, target):
        sender = f"Message from your worker {caller.alias} ({caller.id}):"
        request = evolve(request, prompt=f"{sender}\n{request.prompt}")
    if not is_guarded(caller):
        withheld = caller.harness.withheld(caller.spec, caller.launching.environment)
        if withheld and hasattr(request, "environment"):
            return evolve(request, environment=withheld | request.environment)
        return request
    if access is Access.UNGUARDED:
        raise forbidden("a guarded worker may not do that")
    if is_message and (request.resume or request.delivery == "replace"):
        raise forbidden("a guarded worker may not resume its parent, or cancel its work")
    if address and not is_message and not (target and caller.key in target.spec.ancestors):
        raise forbidden("a guarded worker may control only its descendants, and send to its parent")
    return _within_its_means(caller, request)


def _resolve(caller: Session | None, address: str) -> str:
    if address not in _RELATIVES:
        return address
    if caller and address == "@self":
        return caller.id
    if caller and caller.spec.lineage:
        return caller.spec.lineage.parent_id
    why = "this Session has none" if caller else "this call is not from inside a Session"
    raise DlgtError("NOT_FOUND", f"no {address}: {why}")


def _is_parent(caller: Session, target: Session | None) -> bool:
    return target is not None and caller.spec.ancestors[-1:] == (target.key,)


def _within_its_means(caller: Session, request: Any) -> Any:
    """An environment, an option, a config or git's hooks could each run anything, unguarded."""
    if getattr(request, "harness_options", None):
        raise forbidden("a guarded worker may not give Harness options")
    if getattr(request, "worktree", None) is not None:
        raise forbidden("a guarded worker may not make a worktree")
    own: dict[str, object] = {
        "environment": caller.launching.environment,
        "max_awake": caller.launching.max_awake,
        "harness_config": {},
    }
    if getattr(request, "harness", None) == caller.harness_name:
        own["harness_config"] = dict(caller.spec.config)
    return evolve(request, **{name: value for name, value in own.items() if hasattr(request, name)})


def as_child(spec: Spec, asked: Approval | None) -> Spec:
    """The Spec of a new Session, given who is asking for it."""
    if (caller := CALLER.get()) is None:
        return evolve(spec, lineage=None)
    ancestors, max_depth = (*caller.spec.ancestors, caller.key), caller.spec.limits.max_depth
    if len(ancestors) >= max_depth:
        message = (
            f"a worker at depth {len(ancestors)} may not start another; max_depth is {max_depth}"
        )
        raise DlgtError("DEPTH_EXCEEDED", message, hint="do this work yourself")
    limits = evolve(spec.limits, max_depth=max_depth)
    spec = evolve(spec, lineage=Lineage(parent_id=caller.id, ancestors=ancestors), limits=limits)
    if asked is None and is_looser(spec.approval, caller.spec.approval):
        spec = evolve(spec, approval=caller.spec.approval)
    return evolve(spec, confined=spec.confined or is_guarded(caller))


def check_launch(spec: Spec, executable: str) -> None:
    if not ((caller := CALLER.get()) and is_guarded(caller)):
        return
    if is_looser(spec.approval, caller.spec.approval):
        raise forbidden(
            f"a worker under {caller.spec.approval} may not launch one under {spec.approval}"
        )
    if not spec.cwd.is_relative_to(caller.spec.cwd):
        raise forbidden(f"a guarded worker's children must work inside {caller.spec.cwd}")
    check_executable(executable)


def check_executable(executable: str) -> None:
    caller, paths = CALLER.get(), (Path(executable), Path(executable).resolve())
    if caller and is_guarded(caller) and any(p.is_relative_to(caller.spec.cwd) for p in paths):
        raise forbidden(f"{executable} is in the worker's workspace, so it could have written it")
