"""A conversation's model, effort and mode, as the agent offers them."""

from attrs import frozen

from dlgt.harness.acp.messages import dig, objects, text_of
from dlgt.harness.interface import HarnessError, Unsupported
from dlgt.jsonrpc import Json, Peer
from dlgt.protocol.errors import nearest

MODEL, EFFORT, MODE = "model", "thought_level", "mode"


@frozen
class Setting:
    current: str
    # Each value that is offered, and how the agent describes it.
    choices: dict[str, Json]
    method: str
    value_key: str
    option_id: str | None = None


def find(opened: Json, category: str) -> Setting | None:
    """Look among the config options, and then in the older `models` and `modes`."""
    for option in objects(opened.get("configOptions")):
        if option.get("category") == category:
            listed = objects(option.get("options"))
            flat = [item for group in listed for item in objects(group.get("options")) or [group]]
            choices = {text_of(item, "value"): item for item in flat}
            current, option_id = text_of(option, "currentValue"), text_of(option, "id")
            return Setting(current, choices, "session/set_config_option", "value", option_id)
    if category == MODEL and (models := opened.get("models")):
        choices = {text_of(m, "modelId"): m for m in objects(dig(models, "availableModels"))}
        return Setting(text_of(models, "currentModelId"), choices, "session/set_model", "modelId")
    if category == MODE and (modes := opened.get("modes")):
        choices = {text_of(m, "id"): m for m in objects(dig(modes, "availableModes"))}
        return Setting(text_of(modes, "currentModeId"), choices, "session/set_mode", "modeId")
    return None


async def choose(peer: Peer, session_id: str, opened: Json, category: str, value: str) -> None:
    """Bring `opened` up to date too, since each model has its own efforts."""
    name = "effort" if category == EFFORT else category
    if (setting := find(opened, category)) is None:
        raise Unsupported(f"offers no choice of {name} here")
    # An agent may know more models than it lists, but drops an unknown effort in silence.
    if category == EFFORT and value not in setting.choices:
        raise HarnessError(f"has no effort {value!r}{nearest(value, list(setting.choices))}")
    if value != setting.current:
        params = {"sessionId": session_id, setting.value_key: value}
        params |= {"configId": setting.option_id} if setting.option_id else {}
        opened |= await peer.call(setting.method, params)


def models_of(opened: Json) -> list[Json]:
    setting, effort = find(opened, MODEL), find(opened, EFFORT)
    if setting is None:
        return []
    listed = setting.choices | {setting.current: setting.choices.get(setting.current, {})}
    return [
        {
            "id": model_id,
            "display_name": text_of(model, "name") or model_id,
            "description": text_of(model, "description") or None,
            "default": model_id == setting.current,
            # ACP tells only the current model's.
            **({"efforts": list(effort.choices)} if effort and model_id == setting.current else {}),
        }
        for model_id, model in listed.items()
        if model_id
    ]
