"""Real agents that call dlgt. They run as a user's do, and not in a Session, unless it says so."""

import json
import os
import re
import signal
import subprocess
import tomllib
from pathlib import Path

from dlgt.config.callers import CALLERS

PAGE = (Path(__file__).parents[2] / "docs" / "mcp.md").read_text("utf-8")


def run(rig, *argv):
    options = {"env": rig.environment, "cwd": rig.work, "stdin": subprocess.DEVNULL}
    ran = subprocess.run(argv, capture_output=True, text=True, timeout=100, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def ask_codex(rig, prompt):
    """`codex exec` lingers for seconds after its turn, so it is not waited for."""
    argv = ["codex", "exec", "--json", "--skip-git-repo-check", "--sandbox=workspace-write", prompt]
    options = {"env": rig.environment, "cwd": rig.work, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, process_group=0, **options) as codex:
        try:
            items = (json.loads(line).get("item", {}) for line in codex.stdout)
            return next(item["text"] for item in items if item.get("type") == "agent_message")
        finally:
            os.killpg(codex.pid, signal.SIGKILL)


def sent_with(rig, prompt):
    return json.dumps(rig.model.wait_for(prompt).body)


def spelled(text):
    """As `printf` reads it, so that the directive is for the worker and not for its caller."""
    return text.replace(":", r"\072")


def test_claude_is_sent_the_roster_and_delegates_to_codex_through_its_shell(real):
    real.cli("config", "init")
    (real.home / "private.md").write_text("PRIVATE-WORDS")
    config = real.home / ".config/dlgt/config.toml"
    # After a blank line, Claude Code takes the block for Markdown, and would read that file in.
    text = config.read_text().replace("a finished", r"if\n\na finished")
    config.write_text(text.replace("is trivial", "is like @~/private.md "))
    assert real.cli("setup")["callers"] == list(CALLERS)

    block = (real.home / ".claude/CLAUDE.md").read_text()
    start, wait = re.findall(r"`(dlgt (?:run|wait) .*?)`", block)
    task, start = spelled("SAY:No bugs, says Codex"), start.replace("NAME", "review")
    script = f"""id=$(printf '{task}' | {start} | cut -d '"' -f 8); """
    script += wait.replace("SESSION_ID", "$id")
    said = run(real, "claude", "-p", "--allowedTools=Bash", f"BASH:{script}")

    sent = sent_with(real, "dlgt run")
    assert "checked for bugs by another vendor" in sent and "--caller claude" in sent
    assert "PRIVATE-WORDS" not in sent
    (result,) = json.loads(said.removeprefix("Tool said: "))["results"]
    assert (result["session_id"][:6], result["final_text"]) == ("codex:", "No bugs, says Codex")
    asked = real.model.wait_for("SAY:No bugs").body
    assert asked["reasoning"]["effort"] == "xhigh" and "--caller codex" in json.dumps(asked)

    real.cli("run", "--harness=grok", "--approval=manual", "--", "SAY:Grok")
    assert "--caller grok" in sent_with(real, "SAY:Grok")


def give_codex_the_server(rig, *variables):
    """With the page's own settings."""
    (settings,) = re.findall(r"```ini\n(.*?)```", PAGE, re.DOTALL)
    named = json.dumps(tomllib.loads(settings)["mcp_servers"]["dlgt"]["env_vars"])
    assert named in settings
    with open(rig.home / ".codex/config.toml", "a") as file:
        file.write(settings.replace(named, json.dumps(variables)))
    assert rig.cli("config", "init")["ok"]


def delegating(**arguments):
    return f"CALL:mcp__dlgt.delegate {json.dumps(arguments)}"


def reply_in(text):
    return json.JSONDecoder().raw_decode(text[text.index('{"ok"') :])[0]


def test_codex_delegates_to_claude_through_mcp_although_its_sandbox_blocks_the_socket(real):
    give_codex_the_server(real, *real.environment)
    real.cli("server", "start")
    assert "dlgt mcp" in reply_in(ask_codex(real, "BASH:dlgt list"))["error"]["hint"]

    reply = reply_in(ask_codex(real, delegating(profile="review", prompt="SAY:Claude agrees")))
    assert reply["results"][0]["final_text"] == "Claude agrees"
    session = real.cli("show", reply["session_id"])["session"]
    assert (session["harness"], session["cwd"]) == ("claude", str(real.work))
    assert "checked for bugs by another vendor" in sent_with(real, "mcp__dlgt.delegate")


def test_a_guarded_codex_gets_no_more_through_the_server_that_it_starts(real):
    real.environment["DLGT_HOME"] = str(real.root / "elsewhere")
    give_codex_the_server(real)
    worker = real.new(delegating(harness="codex", cwd="..", prompt="hi"), "codex")
    assert reply_in(real.result(worker)["final_text"])["error"]["code"] == "FORBIDDEN"
    assert not (real.home / ".dlgt").exists()
