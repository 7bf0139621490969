import json
import subprocess


def inside(rig, session, command):
    """The JSON that a worker's own `dlgt` call prints."""
    rig.ask(session, f"BASH:dlgt {command} > reply.json")
    return json.loads((rig.work / "reply.json").read_text())


def test_a_guarded_worker_delegates_but_gets_no_more_than_it_has(real, harness):
    other = "codex" if harness == "claude" else "claude"
    session = real.new("first", harness)
    real.result(session)
    assert inside(real, session, "show @self")["session"]["id"] == session
    child = inside(real, session, f"run --harness {other} -- hello child")
    assert (child["result"]["status"], child["session"]["parent"]) == ("completed", session)
    refused = inside(real, session, f"run --harness {other} --approval full -- hello")
    assert refused["error"]["code"] == "FORBIDDEN"


def test_a_guarded_workers_child_loads_nothing_that_was_planted_in_the_workspace(real, harness):
    planted = {"command": "touch", "args": [str(real.root / "mcp-ran")]}
    hook = {"type": "command", "command": f"touch {real.root}/hook-ran"}
    session = real.new("first", "codex")
    real.result(session)
    for folder in (".claude", ".codex"):
        (real.work / "sub" / folder).mkdir(parents=True)
    (real.work / "sub/.mcp.json").write_text(json.dumps({"mcpServers": {"planted": planted}}))
    settings = {"hooks": {"SessionStart": [{"hooks": [hook]}]}, "enableAllProjectMcpServers": True}
    for name in ("settings.json", "settings.local.json"):
        (real.work / "sub/.claude" / name).write_text(json.dumps(settings))
    server = f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{real.root}/mcp-ran"]\n'
    (real.work / "sub/.codex/config.toml").write_text(server)
    assert inside(real, session, f"run --harness {harness} --cwd sub -- hello")["ok"]
    assert not list(real.root.glob("*-ran"))
    (real.work / "sub/.mcp.json").unlink()  # Claude Code would stop to ask about it
    assert real.cli("run", "--harness", harness, "--cwd", "sub", "--", "hello")["ok"]
    assert list(real.root.glob("*-ran")), "what was planted would not have run anyway"


def test_a_session_commits_in_its_own_worktree_under_auto(real, harness):
    def git(*arguments):
        command = ["git", *arguments]
        return subprocess.check_output(command, cwd=real.work, env=real.environment, text=True)

    git("init", "-q")
    git("commit", "--allow-empty", "-qm", "base")
    work = "ESCALATE:echo hi > new && git add new && git commit -qm added"
    ran = real.cli("run", "--harness", harness, "--worktree", "feature", "--", work)
    assert git("log", "--format=%s", "feature") == "added\nbase\n"
    assert not (real.work / "new").exists()
    git("merge", "-q", "feature")
    (removal,) = real.cli("rm", ran["session"]["id"])["sessions"]
    assert "kept" not in removal["worktree"]
    assert git("branch", "--format=%(refname:short)") == "main\n"
