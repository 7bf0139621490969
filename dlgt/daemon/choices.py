"""From a request's choices to a Session's Spec."""

from pathlib import Path

import attrs
from attrs import evolve

from dlgt.core.spec import Limits, Spec
from dlgt.harness.interface import Harness
from dlgt.protocol.errors import DlgtError, invalid
from dlgt.protocol.replies import Ability, Approval
from dlgt.protocol.requests import Prompting

_LOOSENESS = [Approval.MANUAL, Approval.AUTO, Approval.FULL]


def choose(request: Prompting, earlier: Spec) -> Spec:
    """The request's choices, and the earlier ones where it makes none."""
    limits = {name: getattr(request, name) for name in attrs.fields_dict(Limits)}
    return evolve(
        earlier,
        cwd=existing_directory(request.cwd or str(earlier.cwd)),
        model=request.model or earlier.model,
        effort=request.effort or earlier.effort,
        approval=approval_asked(request) or earlier.approval,
        options=request.harness_options or earlier.options,
        instructions=request.instructions or earlier.instructions,
        limits=evolve(earlier.limits, **{k: v for k, v in limits.items() if v is not None}),
    )


def approval_asked(request: Prompting) -> Approval | None:
    if request.auto_approve is None:
        return request.approval
    if request.approval and request.auto_approve == (request.approval is Approval.MANUAL):
        raise invalid(f"approval {request.approval} contradicts auto_approve")
    return request.approval or (Approval.AUTO if request.auto_approve else Approval.MANUAL)


def vet(harness: Harness, spec: Spec, cache: Path, asked: Approval | None) -> Spec:
    """The Spec as the Harness will apply it, unless that is not what was asked for."""
    capabilities, limits = harness.capabilities, spec.limits
    needs = {
        Ability.INSTRUCTIONS: spec.instructions,
        Ability.EFFORT: spec.effort,
        Ability.USAGE: limits.budget_tokens or limits.turn_budget_tokens,
        Ability.CONFINED: spec.confined,
    }
    for ability, is_needed in needs.items():
        if is_needed and ability not in capabilities.abilities:
            message = f"the {capabilities.id} Harness has no {ability}"
            raise DlgtError("UNSUPPORTED", message, hint="see dlgt harnesses")
    vetted = harness.check_spec(spec, cache)
    if asked and is_looser(vetted.approval, asked):
        raise invalid(
            f"approval {asked} was asked for, but Harness options make it {vetted.approval}"
        )
    return vetted


def is_looser(first: Approval, second: Approval) -> bool:
    return _LOOSENESS.index(first) > _LOOSENESS.index(second)


def existing_directory(text: str) -> Path:
    if not text.startswith("/"):
        raise invalid("cwd is required, as an absolute path")
    try:
        path = Path(text).resolve(strict=True)
    except OSError, ValueError, RuntimeError:
        raise invalid(f"cwd {text[:500]!r} does not exist") from None
    if not path.is_dir():
        raise invalid(f"cwd {text!r} is not a directory")
    return path
