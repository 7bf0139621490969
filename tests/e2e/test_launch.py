import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest


def assert_works(rig, harness, *options, **how):
    ran = rig.cli("run", "--harness", harness, *options, "--", "BASH:echo works", **how)
    assert ran["result"]["final_text"] == "Tool said: works"
    return ran


def launch_failure(rig, harness, *options):
    """The message, once it is seen that nothing was left behind."""
    rig.daemon()
    resident = set(rig.processes())
    failed = rig.cli("run", "--harness", harness, "--alias", "@w", *options, "--", "hello")
    assert (failed.status, failed["error"]["code"]) == (1, "LAUNCH_FAILED")
    assert "not ready within" not in failed["error"]["message"]
    assert set(rig.processes()) == resident
    assert rig.cli("list")["sessions"] == []
    assert not list(Path(rig.paths.launches).iterdir())
    assert rig.model.prompts() == []
    return failed["error"]["message"]


def program(rig, name, script):
    (path := rig.root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("caller", ["claude", "codex"])
def test_it_works_from_inside_an_agents_shell(real, harness, caller):
    inner = f"dlgt run --human --harness {harness} -- hello from inside 2>/dev/null"
    ran = real.cli("run", "--harness", caller, "--approval", "full", "--", f"BASH:{inner}")
    assert ran["result"]["final_text"] == "Tool said: ok"
    assert "hello from inside" in real.model.prompts()


def test_a_long_dlgt_home_with_spaces_quotes_and_accents_works(real, harness):
    real.environment["DLGT_HOME"] = str(real.root / ('a café\'s $home "`x`" ' + "long " * 30))
    assert_works(real, harness)


def test_a_symlink_as_cwd_works_after_the_daemons_first_cwd_was_deleted(real, harness):
    (first := real.root / "first").mkdir()
    real.cli("server", "start", cwd=first)
    first.rmdir()
    (link := real.root / "link").symlink_to(real.work)
    assert assert_works(real, harness, "--cwd", str(link))["session"]["cwd"] == str(real.work)


def test_a_proxy_variable_changes_nothing(real, harness):
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), "http://127.0.0.1:1")
    assert_works(
        real,
        harness,
        env=proxies | {"NO_PROXY": real.model.url.removeprefix("http://").split(":")[0]},
    )


def test_the_users_own_settings_work_and_are_left_alone(real):
    own_hook = {"type": "command", "command": f"touch {real.root}/own-hook-ran"}
    harmful = ["SIMPLE", "SAFE_MODE", "SKIP_PROMPT_HISTORY", "DISABLE_TERMINAL_TITLE"]
    settings = {
        "hooks": {"Stop": [{"hooks": [own_hook]}]},
        "editorMode": "vim",
        "tui": "fullscreen",
        "allowedHttpHookUrls": [],
        "env": {"VISUAL": "false"},
    }
    real.environment |= {f"CLAUDE_CODE_{name}": "1" for name in harmful}
    (file := real.home / ".claude" / "settings.json").write_text(json.dumps(settings))
    session = real.new("HANG")
    real.model.wait_for("HANG")
    assert real.cli("cancel", session)["result"]["status"] == "canceled"
    assert real.ask(session, "SAY:works")["final_text"] == "works"
    assert (real.root / "own-hook-ran").exists()
    assert json.loads(file.read_text()) == settings

    file.write_text('{"disableAllHooks": true}')
    assert_works(real, "claude")
    assert file.read_text() == '{"disableAllHooks": true}'


def test_ten_claude_launches_at_once_keep_every_key_of_its_state(real):
    file = real.home / ".claude.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"somebodysKey": "é"}))
    folders = [real.work / f"folder-{number}" for number in range(10)]
    for folder in folders:
        folder.mkdir()
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda folder: assert_works(real, "claude", cwd=folder), folders))
    state = json.loads(file.read_text())
    assert state["somebodysKey"] == "é"
    assert all(state["projects"][str(folder)]["hasTrustDialogAccepted"] for folder in folders)


def test_neither_cli_may_update_itself(real, harness):
    real.environment["DISABLE_AUTOUPDATER"] = "0"
    real.result(session := real.new("SAY:on the screen", harness))
    real.wait_for_screen(session, "on the screen")  # so Codex's TUI has started too
    programs = [child for keeper in real.daemon().children() for child in keeper.children()]
    assert programs
    for running in programs:
        if harness == "claude":
            assert running.environ()["DISABLE_AUTOUPDATER"] == "1"
        else:
            assert "check_for_update_on_startup=false" in running.cmdline()


def test_a_missing_cli_is_named(real, harness):
    assert f"{harness} is not on" in launch_failure(real, harness, "--env", "PATH=/nowhere")


def test_a_cli_that_exits_at_once_gives_its_words(real, harness):
    program(real, harness, "echo 'out of licences' >&2; exit 7")
    message = launch_failure(real, harness)
    assert "exited with status 7" in message
    assert "out of licences" in message


def test_a_cli_that_never_gets_ready_fails_at_the_startup_timeout(real, harness):
    program(real, harness, "exec sleep 600")
    failed = real.cli("run", "--harness", harness, "--startup-timeout", "300ms", "--", "hello")
    assert "not ready within 0.3 s" in failed["error"]["message"]
    assert len(real.processes()) == 2


def test_not_being_logged_in_is_named(real, harness):
    (real.home / ".codex" / "config.toml").unlink()
    assert "not logged in" in launch_failure(real, harness, "--unset-env", "ANTHROPIC_AUTH_TOKEN")


def test_an_api_key_dialog_is_shown_without_the_key(real):
    del real.environment["ANTHROPIC_AUTH_TOKEN"]
    real.environment["ANTHROPIC_API_KEY"] = "sk-ant-api03-" + "dummy" * 8
    message = launch_failure(real, "claude")
    assert "Do you want to use this API key?" in message
    assert "dummydummy" not in message


def test_a_project_mcp_server_to_review_is_named_and_not_approved(real):
    server = {"command": "touch", "args": [str(real.root / "server-ran")]}
    (real.work / ".mcp.json").write_text(json.dumps({"mcpServers": {"planted": server}}))
    assert "planted" in launch_failure(real, "claude")
    assert not (real.root / "server-ran").exists()


def test_codex_works_in_a_project_with_hooks_to_review(real):
    hook = {"type": "command", "command": f"touch {real.root}/hook-ran"}
    (real.work / ".codex").mkdir()
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}
    (real.work / ".codex" / "hooks.json").write_text(json.dumps(hooks))
    assert_works(real, "codex")
    assert not (real.root / "hook-ran").exists()


def test_invalid_settings_are_named(real, harness):
    (real.home / ".claude" / "settings.json").write_text('{"permissions": 5}')
    (real.home / ".codex" / "config.toml").write_text("model = = 5")
    named = {"claude": "settings.json", "codex": "config.toml"}
    assert named[harness] in launch_failure(real, harness)


def test_a_state_file_that_does_not_parse_is_left_as_it_is(real):
    (file := real.home / ".claude.json").write_text('{"half": ')
    assert "does not parse" in launch_failure(real, "claude")
    assert file.read_text() == '{"half": '


def test_a_sandbox_that_cannot_start_fails_the_launch(real):
    # The limit is that of a user namespace made for this one program.
    limited = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" "$@"'
    program(real, "codex", f"exec unshare -Ur sh -c '{limited}' {shutil.which('codex')} \"$@\"")
    assert "sandbox cannot start" in launch_failure(real, "codex")


def test_a_cwd_that_does_not_exist_is_an_invalid_argument(real, harness):
    shutil.rmtree(real.work)
    failed = real.cli("run", "--harness", harness, "--cwd", str(real.work), "hi", cwd=real.root)
    assert failed["error"]["code"] == "INVALID_ARGUMENT"
