"""How a Session was launched, as the daemon tells the worker."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen

from dlgt.agent.options import Options, parse_options
from dlgt.agent.providers import Model, Provider, choose_model, find_endpoint, read_providers
from dlgt.protocol.replies import Approval

# Of what the two add to ACP. An update may put a newer worker under a running daemon.
DIALECT = 1


@frozen(kw_only=True)
class Settings:
    cwd: Path
    model: str
    effort: str | None
    approval: Approval
    instructions: str | None
    options: Options
    providers: Mapping[str, Provider]
    environment: Mapping[str, str] = field(repr=False)

    def choose(self, model: str | None = None, effort: str | None = None) -> Model:
        """Refuses a model that could not be called. The Session's effort is for its own model."""
        is_own = model in (None, self.model)
        chosen = choose_model(
            self.providers, model or self.model, effort or (self.effort if is_own else None)
        )
        find_endpoint(chosen.provider, self.environment)
        return chosen


def read_settings(cwd: str, meta: Mapping[str, Any]) -> Settings:
    """`meta` is the `_meta` of `session/new`, `session/resume` or `session/fork`."""
    settings = Settings(
        cwd=Path(cwd),
        model=meta["model"],
        effort=meta.get("effort"),
        approval=Approval(meta.get("approval", Approval.AUTO)),
        instructions=meta.get("instructions"),
        options=parse_options(meta.get("options", ())),
        providers=read_providers(meta.get("providers", {})),
        environment=meta.get("environment", {}),
    )
    settings.choose()
    if settings.options.judge:
        settings.choose(settings.options.judge)
    return settings
