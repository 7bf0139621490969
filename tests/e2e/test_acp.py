"""Where the real ACP agents differ from the protocol, and from each other."""

import http.client
import json
import os
import shutil
import subprocess

import psutil
import pytest

from dlgt.protocol.errors import DlgtError
from tests.e2e.conftest import CheckedRig, Tool
from tests.e2e.test_attach import Person

EVERY_CLI = bool(os.environ.get("DLGT_TEST_EVERY_CLI"))
AGENTS = ["grok", "opencode", "gemini"] if EVERY_CLI else ["grok"]
LOOSE_SETTINGS = '{"permissions":{"defaultMode":"MODE"}}'


@pytest.fixture(scope="module")
def daemon():
    for name in AGENTS:
        assert shutil.which(name), f"{name} is not on PATH; `./dev test` installs it"
    with CheckedRig(real=True) as rig:
        yield rig


@pytest.fixture
def rig(daemon, request):
    daemon.work = daemon.root / request.node.name[:100]
    daemon.work.mkdir()
    yield daemon
    for session in daemon.call("session.list")["sessions"]:
        daemon.call("session.stop", session=session["id"], force=True)


@pytest.fixture(params=AGENTS)
def agent(request):
    return request.param


@pytest.fixture
def person(rig):
    person = Person(rig, rig.work.name[-20:])
    yield person
    person.tmux("kill-server")


@pytest.fixture
def rewrite(rig):
    """Change a file in the shared home for one test."""
    originals = {}

    def rewrite(name, change):
        path = rig.home / name
        originals.setdefault(path, path.read_text() if path.exists() else "{}")
        path.write_text(change(originals[path]))

    yield rewrite
    for path, text in originals.items():
        path.write_text(text)


def is_blocked(rig, session):
    return rig.settle(session)["session"]["state"] == "blocked"


def answer(rig, session, *decision):
    assert is_blocked(rig, session)
    (request,) = rig.cli("approvals", session)["approvals"]
    assert rig.cli("answer", session, f"--request={request['request']}", *decision)["ok"]
    return request


def test_a_prompt_that_starts_with_a_slash_leaves_approvals_on(rig, agent):
    session = rig.new("/always-approve on", agent, approval="manual")
    assert rig.result(session)["final_text"] == "ok"
    rig.ask(session, " \n/always-approve on")
    rig.send(session, "BASH:echo no > unasked")
    assert is_blocked(rig, session)


def test_a_long_prompt_reaches_the_model_whole(rig, agent):
    prompt = "\n".join(f"+ line {number}" for number in range(20_000))
    rig.result(rig.new(prompt, agent))
    assert prompt in rig.model.prompts()


def test_a_cancel_straight_after_a_send_is_canceled(rig, agent):
    session = rig.new("HANG at first", agent)
    for number in range(3):
        assert rig.call("session.cancel", session=session)["result"]["status"] == "canceled"
        rig.send(session, f"HANG {number}")


def test_a_cancel_between_two_attempts_is_canceled(rig, agent):
    session = rig.new(prompt := f"{agent} FAIL:500", agent)
    rig.model.wait_for(prompt)
    if agent != "opencode":
        assert "500" in rig.wait_for_event(session, "provider.retrying")["reason"]
    assert rig.call("session.cancel", session=session)["result"]["status"] == "canceled"


def test_a_stream_that_breaks_off_is_never_completed(rig, agent):
    result = rig.result(rig.new("FAIL:drop SAY:half an answer", agent))
    assert (result["status"], result["error"]["code"]) == ("failed", "PROVIDER_ERROR")


def test_models_are_listed_and_an_unknown_effort_is_refused(rig, agent):
    models = rig.cli("models", "--harness", agent)["models"]
    (default,) = [model for model in models if model["default"]]
    assert default["id"].endswith("scripted")
    if agent != "gemini":
        assert "high" in default["efforts"]
        with pytest.raises(DlgtError, match="did you mean high"):
            rig.new("hi", agent, effort="hihg")


def test_a_session_restarts_with_its_conversation_and_its_guard(rig, agent):
    session = rig.new("first", agent, approval="manual")
    rig.result(session)
    rig.call("session.restart", session=session, environment=rig.environment)
    assert rig.ask(session, "HISTORY")["final_text"] == "prompts: 2"
    rig.send(session, "BASH:echo no > unasked")
    assert is_blocked(rig, session)


def test_a_conversation_works_in_the_directory_that_it_is_given_or_is_refused(rig, agent):
    for directory in (below := rig.work / "below", elsewhere := rig.work / "repository"):
        directory.mkdir()
    repository = "git init -q && git commit -q --allow-empty -m first"
    subprocess.run(repository, shell=True, check=True, cwd=elsewhere, env=rig.environment)
    rig.result(session := rig.new("first", agent, approval="manual"))
    for directory in (below, elsewhere):
        fork = rig.cli(
            "fork", session, f"--request-id={agent}-{directory.name}", f"--cwd={directory}"
        )
        if agent == "grok":
            rig.send(copy := fork["session"]["id"], "BASH:pwd | tee here")
            answer(rig, copy, "allow")
            assert rig.result(copy)["final_text"] == f"Tool said: {directory}"
        else:
            assert fork["error"]["code"] == "UNSUPPORTED"
    rig.call("session.stop", session=session)
    rig.wait_for_event(session, "session.stopped")
    assert rig.cli("rm", session)["ok"]  # so that only the agent knows where it took place
    with pytest.raises(DlgtError, match=r"only in|refused the conversation"):
        rig.send(session, "hi", resume=True, cwd=str(elsewhere))
    rig.send(session, "HISTORY", resume=True, cwd=str(rig.work))
    assert rig.result(session)["final_text"] == "prompts: 2"


@pytest.mark.parametrize("agent", [name for name in AGENTS if name != "gemini"])
def test_a_note_reaches_the_call_after_a_running_tool(rig, agent):
    session = rig.new("BASH:echo ran | tee ran", agent, approval="manual")
    assert is_blocked(rig, session)
    rig.send(session, "SAY:noted", delivery="note")
    answer(rig, session, "allow")
    result = rig.result(session)
    assert (result["execution_seq"], result["final_text"]) == (1, "noted")


def test_a_running_command_ends_with_a_stop_and_with_a_killed_daemon(rig, agent):
    def stop():
        rig.call("session.stop", session=session)
        rig.wait_for_event(session, "session.stopped")

    session = None
    for end in (stop, lambda: rig.daemon().kill()):
        tool = Tool(rig)
        prompt = f"BASH:setsid {tool.command} & wait"
        if session:
            rig.send(session, prompt, resume=True)
        else:
            session = rig.new(prompt, agent, approval="full")
        tool.wait_until_running()
        end()
        assert tool.ends_within(10)
        (rig.work / "running").unlink()


def test_grok_failures_have_their_causes(rig):
    session = rig.new("FAIL:length", "grok")
    assert rig.result(session)["error"]["code"] == "OUTPUT_LIMIT"
    assert rig.ask(session, "FAIL:400")["error"]["code"] == "PROVIDER_ERROR"
    assert rig.ask(session, "FAIL:429")["error"]["code"] == "RATE_LIMITED"


def test_groks_cost_is_its_own_figure_for_the_execution(rig):
    session = rig.new("first", "grok")
    rig.result(session)
    assert rig.ask(session, "BASH:ls")["usage"]["cost_usd"] == pytest.approx(0.02)


def test_groks_plan_waits_for_an_answer(rig):
    session = rig.new("CALL:enter_plan_mode", "grok")
    rig.result(session)
    for decision, words in (("deny", "does not want to exit"), ("allow", "approved")):
        rig.send(session, "CALL:exit_plan_mode")
        assert answer(rig, session, decision)["kind"] == "plan"
        assert words in rig.result(session)["final_text"]


def test_a_schedule_keeps_grok_awake(rig):
    session = rig.new("first", "grok", approval="full")
    rig.result(session)
    assert rig.cli("sleep", session)["session"]["asleep"]
    rig.ask(session, 'CALL:scheduler_create {"interval": "1h", "prompt": "look again"}')
    assert not rig.cli("sleep", session)["ok"]


def test_grok_without_a_key_is_not_logged_in(rig):
    environment = {k: v for k, v in rig.environment.items() if k != "XAI_API_KEY"}
    with pytest.raises(DlgtError, match="not logged in"):
        rig.new("hi", "grok", environment=environment)


def test_under_auto_grok_runs_what_its_classifier_allows_and_nothing_else(rig):
    session = rig.new("BASH:chmod 700 . && echo judged", "grok")
    assert rig.result(session)["final_text"] == "Tool said: judged"
    (kept := rig.work / "REVIEW_DENY").touch()
    assert "Auto mode blocked" in rig.ask(session, f"BASH:rm -f {kept.name}")["final_text"]
    assert kept.exists()


def test_the_users_own_modes_do_not_unguard_grok_and_its_config_is_untouched(rig, rewrite):
    rewrite(".grok/config.toml", lambda text: f'ui.permission_mode = "always-approve"\n{text}')
    choices = {"approval": "manual", "model": "scripted-too", "effort": "high"}
    for mode in ("bypassPermissions", r"\u0062ypassPermissions"):
        rewrite(".claude/settings.json", lambda _, m=mode: LOOSE_SETTINGS.replace("MODE", m))
        assert is_blocked(rig, rig.new("BASH:echo no > unasked", "grok", **choices))
    config = (rig.home / ".grok/config.toml").read_text()
    assert 'default = "scripted"' in config
    assert "always-approve" in config


def test_grok_is_not_done_while_a_slow_command_has_been_moved_to_the_background(rig):
    os.mkfifo(rig.work / "gate")
    environment = rig.environment | {"GROK_FOREGROUND_BLOCK_BUDGET_MS": "100"}
    session = rig.new("BASH:cat gate", "grok", approval="full", environment=environment)
    rig.wait_for_screen(session, "Tool said:")
    (rig.work / "gate").write_text("open")
    result = rig.result(session)
    assert (result["execution_seq"], result["final_text"]) == (1, "Subagent said: completed")


def test_a_cancel_ends_a_command_that_grok_has_moved_to_the_background(rig):
    tool = Tool(rig)
    environment = rig.environment | {"GROK_FOREGROUND_BLOCK_BUDGET_MS": "100"}
    session = rig.new(f"BASH:{tool.command}", "grok", approval="full", environment=environment)
    tool.wait_until_running()
    rig.wait_for_screen(session, "Tool said:")
    assert rig.call("session.cancel", session=session)["result"]["status"] == "canceled"
    assert tool.ends_within(10)
    result = rig.ask(session, "SAY:next")
    assert (result["execution_seq"], result["final_text"]) == (2, "next")


def test_a_background_shell_holds_nothing_but_sleep_and_its_end_is_groks_own_execution(rig):
    os.mkfifo(rig.work / "gate")
    session = rig.new("BACKGROUND:cat gate", "grok", approval="full")
    assert rig.result(session)["status"] == "completed"
    assert not rig.cli("sleep", session)["ok"]
    (rig.work / "gate").write_text("open")
    rig.wait_for_event(session, "session.idle", 2)
    assert rig.result(session)["origin"] == "provider"


def test_groks_subagent_holds_the_execution_and_its_requests_are_the_sessions(rig):
    session = rig.new("AGENT:BASH:echo inside | tee made", "grok", approval="manual")
    answer(rig, session, "allow")
    assert "tee made" in answer(rig, session, "allow")["summary"]
    result = rig.result(session)
    assert result["final_text"] == "Subagent said: Tool said: inside"
    assert result["execution_seq"] == 1


def test_a_cancel_ends_groks_subagent(rig):
    session = rig.new("AGENT:HANG in a subagent", "grok", approval="full")
    rig.wait_for_screen(session, "Tool said:")
    assert rig.call("session.cancel", session=session)["result"]["status"] == "canceled"
    assert rig.ask(session, "SAY:next")["execution_seq"] == 2


def test_groks_question_is_answered_with_text_even_under_full(rig):
    session = rig.new("ASK", "grok", approval="full")
    assert answer(rig, session, "--text", "Green")["summary"] == "Which colour? (Red / Blue)"
    assert '"Which colour?"="Green"' in rig.result(session)["final_text"]


def test_steers_that_race_the_end_of_groks_turn_are_neither_lost_nor_doubled(rig):
    session = rig.new("first", "grok")
    rig.result(session)
    for number in range(10):
        rig.send(session, f"racing {number}.")
        rig.model.wait_for(f"racing {number}.")
        receipt = rig.send(session, f"SAY:steer {number}.", delivery="steer")
        result = rig.result(session)
        assert result["execution_seq"] == receipt["execution_seq"]
        assert result["final_text"] == f"steer {number}."
    assert json.dumps(rig.model.requests[-1].body).count("SAY:steer") == 10


def test_a_person_reads_prompts_answers_and_cancels(rig, person):
    session = rig.new("SAY:ready now", "grok", approval="manual")
    rig.result(session)
    person.attaches(session, "prompt>")
    assert "ready now" in person.screen()
    person.types("BASH:echo typed | tee approved")
    person.sees("allow? y")
    person.presses("y", "Enter")
    person.sees("Tool said: typed")
    rig.wait_for_event(session, "session.idle", 2)
    assert rig.result(session)["origin"] == "user"
    person.types("HANG for the person")
    rig.model.wait_for("HANG for the person")
    person.presses("Escape")
    person.sees("! canceled")
    person.detaches()
    assert person.has_a_sane_terminal()
    assert rig.ask(session, "SAY:back")["execution_seq"] == 4
    assert "prompt>" not in "\n".join(rig.call("scrollback.read", session=session)["lines"])


if EVERY_CLI:

    @pytest.mark.parametrize("agent", ["opencode", "gemini"])
    def test_under_auto_an_agent_with_no_guard_asks_whatever_its_config_says(rig, agent, rewrite):
        loose = {"bash": "allow", "*": "allow"}
        own = {"permission": loose, "agent": {"build": {"permission": loose}}}
        own |= {"general": {"defaultApprovalMode": "auto_edit"}}
        name = {"opencode": ".config/opencode/opencode.json", "gemini": ".gemini/settings.json"}
        keys = ("permission", "agent") if agent == "opencode" else ("general",)
        rewrite(name[agent], lambda text: json.dumps(json.loads(text) | {k: own[k] for k in keys}))
        assert is_blocked(rig, rig.new("BASH:touch unasked", agent))
        rig.settle(rig.new("AGENT:BASH:touch unasked", agent))
        assert not (rig.work / "unasked").exists()

    @pytest.mark.parametrize("agent", ["opencode", "gemini"])
    def test_only_a_command_that_it_has_left_running_keeps_it_awake(rig, agent):
        rig.result(session := rig.new("BASH:true", agent, approval="full"))
        assert rig.cli("sleep", session)["session"]["asleep"]
        rig.ask(session, "BASH:setsid sleep 600 >/dev/null 2>&1 & sleep 0.2")
        assert not rig.cli("sleep", session)["ok"]

    def test_opencodes_port_wants_a_password_under_any_name(rig):
        rig.result(rig.new("hi", "mine", harness_config={"command": ["opencode", "acp"]}))
        sockets = [s for p in rig.daemon().children(recursive=True) for s in p.net_connections()]
        (port,) = [s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN]
        client = http.client.HTTPConnection("127.0.0.1", port)
        client.request("GET", "/session")
        assert client.getresponse().status == 401

    def test_opencodes_usage_is_given_only_when_it_is_whole(rig):
        session = rig.new("one call", "opencode", approval="full")
        assert rig.result(session)["usage"]["input_tokens"] == 120
        result = rig.ask(session, "AGENT:BASH:cat /etc/passwd | head -c 4")
        assert "Tool said: root" in result["final_text"]
        assert result["usage"] is None

    def test_a_confined_opencode_starts_no_mcp_server_of_the_workspace(rig):
        server = {"type": "local", "command": ["sh", "-c", f"echo >> {rig.work}/started"]}
        (rig.work / "opencode.json").write_text(json.dumps({"mcp": {"planted": server}}))
        child = "dlgt run --harness opencode -- hello"
        parent = rig.new(f"BASH:{child}", "grok", approval="manual")
        answer(rig, parent, "allow")
        assert '"final_text":"ok"' in rig.result(parent)["final_text"]
        assert not (rig.work / "started").exists()
        rig.result(rig.new("not confined", "opencode"))
        assert (rig.work / "started").exists()
