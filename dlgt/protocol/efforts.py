"""An effort is checked for a model that is known. Any other passes, since new ones come often."""


def refusal_of_effort(model: str, effort: str, supported: list[str] | None) -> str | None:
    if supported is None or effort in supported:
        return None
    return (
        f"{model} does not support effort {effort}; it supports: {', '.join(supported) or 'none'}"
    )
