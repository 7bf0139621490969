"""A throwaway home, in which the agent CLIs talk to the scripted model."""

import json
import os
import shlex
import sys
import sysconfig
import time
from pathlib import Path

from dlgt.testing.isolation import dead_end_proxies
from dlgt.testing.standins.turn import MODEL_URL_VARIABLE

_CODEX_CONFIG = """\
model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""
_GROK_CONFIG = """\
features.remote_fetch = false
models.default = "scripted"
"""
_GROK_MODEL = """
[model.{name}]
model = "{name}"
base_url = "{url}/v1"
env_key = "XAI_API_KEY"
supports_reasoning_effort = true
reasoning_efforts = ["low", "medium", "high"]
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "model": {"name": "scripted"},
    "privacy": {"usageStatisticsEnabled": False},
}
_MODELS = ("scripted", "scripted-too")
_GIT_CONFIG = "[user]\nname = dlgt\nemail = dlgt@example.invalid\n[init]\ndefaultBranch = main\n"


def furnish(root: Path, model_url: str, *, real: bool) -> dict[str, str]:
    """Fill an empty directory, and return the environment that goes with it."""
    home, programs = root / "home", root / "bin"
    # Codex refuses a home that is under TMPDIR, so that is a directory of its own.
    for directory in (home / ".codex", home / ".claude", programs, root / "tmp"):
        directory.mkdir(parents=True)
    seen = {"autoModeClassifierBillingNoticeAcknowledgedAt": int(time.time() * 1000)}
    (home / ".claude.json").write_text(json.dumps({"hasCompletedOnboarding": True, **seen}))
    (home / ".codex" / "config.toml").write_text(_CODEX_CONFIG.format(url=model_url))
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    for name in () if real else ("claude", "codex"):
        command = shlex.join([sys.executable, "-P", "-m", f"dlgt.testing.standins.{name}"])
        (programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (programs / name).chmod(0o755)
    path = [str(programs), sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
    return (
        dead_end_proxies()
        | _furnish_acp_agents(home, model_url)
        | {
            "HOME": str(home),
            "TMPDIR": str(root / "tmp"),
            "PATH": os.pathsep.join(path),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "DLGT_HOME": str(home / ".dlgt"),
            "DLGT_CLAUDE_MODELS_URL": f"{model_url}/models.json",
            MODEL_URL_VARIABLE: model_url,
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_AUTH_TOKEN": "dummy-anthropic-token",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "SCRIPTED_API_KEY": "dummy-openai-key",
            "OPENAI_API_KEY": "dummy-openai-key",
            "OPENAI_BASE_URL": f"{model_url}/v1",
        }
    )


def _furnish_acp_agents(home: Path, url: str) -> dict[str, str]:
    variants = {effort: {"reasoningEffort": effort} for effort in ("low", "high")}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy-opencode-key"},
        "models": {name: {"reasoning": True, "variants": variants} for name in _MODELS},
    }
    opencode = {
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": "scripted/scripted",
    }
    grok_models = "".join(_GROK_MODEL.format(name=name, url=url) for name in _MODELS)
    files = {
        ".grok/config.toml": _GROK_CONFIG + grok_models,
        ".config/opencode/opencode.json": json.dumps(opencode),
        ".gemini/settings.json": json.dumps(_GEMINI_SETTINGS),
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    return {
        "XAI_API_KEY": "dummy-xai-key",
        # Grok 1.0.41 asks its default provider for a title, whichever model it works with.
        "GROK_XAI_API_BASE_URL": f"{url}/xai",
        "GROK_CLI_CHAT_PROXY_BASE_URL": f"{url}/xai",
        "GROK_TELEMETRY_ENABLED": "0",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "GEMINI_API_KEY": "dummy-gemini-key",
        "GOOGLE_GEMINI_BASE_URL": url,
    }
