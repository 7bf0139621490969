"""Starting a Session's processes for a request, and waiting to hear how that went."""

from pathlib import Path

from dlgt.config.environment import find_executable
from dlgt.core.inputs import Restart, Stop
from dlgt.core.lifecycle import refusal
from dlgt.daemon.runtime import Runtime
from dlgt.daemon.session import Acceptance, Launch, Session
from dlgt.daemon.supervisor import supervise
from dlgt.harness.interface import Conversation, Harness, Spec
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Approval, State, Status
from dlgt.protocol.requests import Launching, Prompting

CONFIRMATION_SECONDS = 5


def choose_spec(runtime: Runtime, harness: Harness, request: Prompting, earlier: Spec) -> Spec:
    """The request's choices, and the earlier ones where it makes none."""
    approval = request.approval
    if request.auto_approve is not None:
        if approval and request.auto_approve == (approval is Approval.MANUAL):
            raise invalid(f"approval {approval} contradicts auto_approve")
        approval = approval or (Approval.AUTO if request.auto_approve else Approval.MANUAL)
    spec = Spec(
        title=earlier.title,
        cwd=_directory(request.cwd or str(earlier.cwd)),
        model=request.model or earlier.model,
        effort=request.effort or earlier.effort,
        approval=approval or earlier.approval,
        options=request.harness_options or earlier.options,
    )
    checked = harness.check_spec(spec, runtime.cache)
    if approval and checked.approval is not approval and not request.harness_options:
        raise invalid(f"the Session's Harness options fix its approval at {checked.approval}")
    return checked


def _directory(text: str) -> Path:
    if not text.startswith("/"):
        raise invalid("cwd is required, as an absolute path")
    try:
        path = Path(text).resolve(strict=True)
    except (OSError, ValueError, RuntimeError):
        raise invalid(f"cwd {text[:500]!r} does not exist") from None
    if not path.is_dir():
        raise invalid(f"cwd {text!r} is not a directory")
    return path


def _refuse_while_stopping(runtime: Runtime) -> None:
    if runtime.is_stopping:
        raise DlgtError("RPC_UNAVAILABLE", "the daemon is stopping; try again")


async def launch_new(
    runtime: Runtime,
    harness: Harness,
    request: Prompting,
    title: str,
    alias: str | None = None,
    resume: Conversation | None = None,
) -> Acceptance:
    _refuse_while_stopping(runtime)
    defaults = Spec(title=title, cwd=Path(request.caller_cwd or ""))
    spec = choose_spec(runtime, harness, request, defaults)
    launch = Launch(
        request,
        find_executable(harness.capabilities.id, request.environment),
        resume,
        request.prompt,
    )
    session = runtime.sessions.add(harness, spec, alias)
    if resume:
        runtime.sessions.reserve(session, f"{harness.capabilities.id}:{resume.id}")
    session.next_launch = launch
    runtime.tasks.start_soon(supervise, session, runtime.workplaces)
    return await first_acceptance(session, launch)


def relaunch(
    runtime: Runtime,
    session: Session,
    request: Launching,
    prompt: str | None,
    *,
    may_rename: bool = False,
) -> Launch:
    """Replace the Session's processes, or give an ended Session new ones."""
    _refuse_while_stopping(runtime)
    if not session.is_bound:
        raise refusal(State.STARTING)
    executable = find_executable(session.harness.capabilities.id, request.environment)
    if has_ended := session.state.is_terminal:
        if may_rename and session.alias in runtime.sessions.active:
            session.alias = runtime.sessions.invent_alias(session.spec.title)
        runtime.sessions.check_alias_is_free(session.alias)
    session.apply(Restart())
    conversation = Conversation(session.id.partition(":")[2], may_be_empty=True)
    session.next_launch = Launch(request, executable, conversation, prompt)
    if has_ended:
        runtime.tasks.start_soon(supervise, session, runtime.workplaces)
    return session.next_launch


async def until_ready(session: Session, launch: Launch) -> None:
    await launch.settled.wait()
    if launch.failure:
        raise session.about(DlgtError("LAUNCH_FAILED", launch.failure.message))


async def first_acceptance(session: Session, launch: Launch) -> Acceptance:
    """A launch whose first prompt is not taken has failed, and leaves no Session running."""
    await until_ready(session, launch)
    acceptance = launch.acceptance
    assert acceptance
    acceptance.launched = True
    await confirmation(acceptance)
    kept = session.record.result(acceptance.execution_seq)
    if not acceptance.confirmed and kept and kept.head.status is Status.FAILED:
        assert kept.head.error
        session.apply(Stop(force=True))
        await session.changes.until(lambda: session.state is not State.STOPPING)
        raise session.about(DlgtError("LAUNCH_FAILED", kept.head.error.message))
    return acceptance


async def confirmation(acceptance: Acceptance) -> None:
    await acceptance.session.changes.until(
        lambda: acceptance.confirmed or acceptance.is_over, CONFIRMATION_SECONDS
    )
