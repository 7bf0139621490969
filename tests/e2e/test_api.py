"""The `api` Harness through the installed command. `test_common.py` has what all Harnesses do."""

import json
import os
import signal
import sysconfig

import openai
import psutil
import pytest

from dlgt.testing.model.plan import INPUT_TOKENS, OUTPUT_TOKENS
from tests.cli.checked_rig import argv_of
from tests.e2e.conftest import CheckedRig, Tool

MODEL = "anthropic/scripted"
KEYS = {
    "ANTHROPIC_API_KEY": "dummy-first-secret",
    "OPENAI_API_KEY": "dummy-second-secret",
    "LOCAL_KEY": "dummy-third-secret",
}


def furnished():
    rig = CheckedRig()
    config = rig.root / "api.toml"
    config.write_text(
        f'[providers.local]\nbase_url = "{rig.model.url}/v1"\napi_key_env = "LOCAL_KEY"\n'
        "context_tokens = 64000"
    )
    rig.environment |= {"DLGT_CONFIG": str(config), **KEYS}
    del rig.environment["ANTHROPIC_AUTH_TOKEN"]
    return rig


@pytest.fixture(scope="module")
def rig():
    with furnished() as rig:
        yield rig


@pytest.fixture
def tool(rig):
    yield Tool(rig)
    (rig.work / "running").unlink()


def run(rig, prompt, *options, **how):
    return rig.cli("run", "--harness=api", f"--model={MODEL}", *options, "--", prompt, **how)


def new(rig, prompt, **params):
    return rig.new(prompt, "api", model=MODEL, **params)


def workers(rig):
    return [p for p in rig.daemon().children(recursive=True) if "dlgt.agent" in argv_of(p)]


def last_call(rig):
    return json.dumps(rig.model.requests[-1].body)


@pytest.mark.parametrize(
    ("options", "env", "code", "said"),
    [
        ((), {}, "INVALID_ARGUMENT", "needs a model"),
        (("--model=openai/m",), {"OPENAI_API_KEY": ""}, "LAUNCH_FAILED", "OPENAI_API_KEY"),
        (("--model=local/m",), {"LOCAL_KEY": ""}, "LAUNCH_FAILED", "LOCAL_KEY"),
        (("--model=openai/m",), {"OPENAI_BASE_URL": "here"}, "INVALID_ARGUMENT", "BASE_URL"),
        (("--model=antropic/m",), {}, "INVALID_ARGUMENT", "did you mean anthropic"),
        (("--model=opus",), {}, "INVALID_ARGUMENT", "PROVIDER/MODEL"),
        (("--model=anthropic/m", "--effort=none"), {}, "INVALID_ARGUMENT", "no effort"),
        (("--model=local/m", "--tools=shel"), {}, "INVALID_ARGUMENT", "did you mean shell"),
        (("--model=local/m", "--approve="), {}, "INVALID_ARGUMENT", "approve"),
        (("--model=local/m", "--harness-option=retries=-1"), {}, "INVALID_ARGUMENT", "0 to 100"),
        (("--model=local/m", "--harness-option=judge=x/y"), {}, "INVALID_ARGUMENT", "provider"),
    ],
)
def test_a_bad_launch_is_refused_before_any_call(rig, options, env, code, said):
    def counts():
        return len(rig.model.requests), len(rig.call("session.list", all=True)["sessions"])

    before = counts()
    error = rig.cli("run", "--harness=api", *options, "--", "hello", env=env)["error"]
    assert error["code"] == code and said in error["message"]
    assert counts() == before


def test_sessions_share_one_worker_and_have_their_own_directory_and_environment(rig):
    for name in ("one", "two"):
        (rig.work / name).mkdir()
        ran = run(rig, 'BASH:echo "$WHO" "${PWD##*/}"', env={"WHO": name}, cwd=rig.work / name)
        assert ran["result"]["final_text"] == f"Tool said: {name} {name}"
    (worker,) = workers(rig)
    assert "jiter" in str(worker.memory_maps()) and "jiter" not in str(rig.daemon().memory_maps())


def test_keys_reach_neither_the_shell_nor_the_disk(rig):
    text = run(rig, "BASH:env", env={"UNSEEN": "x"})["result"]["final_text"]
    assert "UNSEEN=x" in text and not any(name in text for name in KEYS)
    assert not any(key in str(workers(rig)[0].environ()) for key in KEYS.values())
    files = [path for path in (rig.home / ".dlgt").rglob("*") if path.is_file()]
    assert not [
        path for path in files for key in KEYS.values() if key.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize("approval", ["auto", "full"])
def test_the_agent_can_delegate_from_its_shell(rig, approval):
    (rig.work / "task").write_text("SAY:from the child")
    command = f'dlgt run --harness api --model {MODEL} -- "$(cat task)"'
    ran = run(rig, f"BASH:{command}", f"--approval={approval}")
    child = json.loads(ran["result"]["final_text"].removeprefix("Tool said: "))
    assert child["result"]["final_text"] == "from the child"
    assert child["session"]["parent"] == ran["session"]["id"]


def test_a_call_that_the_judge_denies_does_not_run(rig):
    ran = run(rig, "BASH:touch REVIEW_DENY")
    assert "denied" in ran["result"]["final_text"] and not (rig.work / "REVIEW_DENY").exists()


def test_approve_picks_the_gated_tools(rig):
    ran = run(rig, "BASH:echo free", "--approval=manual", "--approve=write", "--tools=shell,write")
    assert ran["result"]["final_text"] == "Tool said: free"
    assert [tool["name"] for tool in rig.model.requests[-1].body["tools"]] == ["shell", "write"]


def test_a_background_command_lasts_until_the_session_stops(rig, tool):
    session = new(rig, f"BACKGROUND:setsid {tool.command} &", approval="full")
    assert rig.result(session)["status"] == "completed"
    tool.wait_until_running()
    rig.send(session, "HANG in the next turn")
    assert rig.call("session.cancel", session=session)["canceled"]
    assert not tool.ends_within(0)
    rig.call("session.stop", session=session)
    assert tool.ends_within(10)


def test_a_dead_worker_fails_its_executions_and_they_resume(rig, tool):
    rig.result(idle := new(rig, "SAY:said while idle"))
    busy = new(rig, f"BASH:{tool.command}", approval="full")
    tool.wait_until_running()
    workers(rig)[0].send_signal(signal.SIGKILL)
    result = rig.result(busy)
    assert (result["status"], result["error"]["code"]) == ("failed", "HARNESS_EXITED")
    assert tool.ends_within(10)
    for session, remembered in ((busy, "may not have run"), (idle, "said while idle")):
        rig.wait_for_event(session, "session.failed")
        ran = rig.cli("run", "--session", session, "--", "SAY:back")
        assert ran["result"]["final_text"] == "back" and remembered in last_call(rig)


def test_a_killed_daemon_leaves_nothing_running_and_the_conversation_goes_on():
    with furnished() as rig:
        tool = Tool(rig)
        session = new(rig, f"BASH:{tool.command}", approval="full")
        tool.wait_until_running()
        running = workers(rig)
        rig.daemon().kill()
        assert tool.ends_within(10) and not psutil.wait_procs(running, 10)[1]
        ran = rig.cli("run", "--session", session, "--", "HISTORY")
        assert ran["result"]["final_text"] == "prompts: 2"


def test_retries_are_events_and_a_cut_off_answer_fails(rig):
    ran = run(rig, "FAIL:dropx1 SAY:said once", "--keep")
    assert ran["result"]["final_text"] == "said once"
    event = rig.wait_for_event(session := ran["session"]["id"], "provider.retrying")
    assert event["attempt"] == 1 and "no stop reason" in event["reason"]
    result = rig.ask(session, "FAIL:length SAY:so far")
    assert (result["error"]["code"], result["final_text"]) == ("OUTPUT_LIMIT", "so far")


def test_send_sets_the_model_and_effort_for_one_turn(rig):
    rig.result(session := run(rig, "first", "--keep")["session"]["id"])
    rig.send(session, "second", model="local/other", effort="minimal")
    rig.result(session)
    body = rig.model.requests[-1].body
    assert (body["model"], body["reasoning_effort"]) == ("other", "minimal")
    assert rig.ask(session, "HISTORY")["final_text"] == "prompts: 3"
    assert rig.model.requests[-1].body["model"] == "scripted" and "effort" not in last_call(rig)
    refused = rig.cli("send", session, "--request-id=bad", "--effort=huge", "--", "third")
    assert refused["error"]["code"] == "INVALID_ARGUMENT"


def test_a_fork_may_start_from_an_earlier_execution(rig):
    rig.result(session := new(rig, "alpha"))
    rig.ask(session, "beta")
    for said, left_out in (("gamma", "beta"), ("delta", "epsilon")):
        session = rig.cli("fork", session, "--at=1", f"--request-id={said}")["session"]["id"]
        rig.ask(session, said)
        assert "alpha" in last_call(rig) and "gamma" in last_call(rig)
        assert left_out not in last_call(rig)
        rig.ask(session, "epsilon")


def test_a_spent_budget_prevents_the_next_call(rig):
    limit = f"--turn-budget-tokens={INPUT_TOKENS + OUTPUT_TOKENS}"
    ran = run(rig, "BASH:echo budgeted", "--approval=full", limit)
    assert ran["result"]["error"]["code"] == "BUDGET_EXCEEDED"
    assert sum("budgeted" in request.prompt for request in rig.model.requests) == 1


def test_a_note_reaches_the_next_call_of_a_running_turn(rig):
    session = new(rig, "GATE:noted BASH:true", approval="full")
    rig.model.wait_for("GATE:noted")
    rig.send(session, "SAY:heard the note", delivery="note")
    rig.model.open_gate("noted")
    assert rig.result(session)["final_text"] == "heard the note"


def test_a_sleeping_session_wakes_with_its_conversation(rig):
    rig.result(session := new(rig, "hello"))
    assert rig.cli("sleep", session)["session"]["asleep"]
    assert rig.ask(session, "HISTORY")["final_text"] == "prompts: 2"


def test_rm_deletes_the_conversation(rig):
    session = run(rig, "hello")["session"]["id"]
    rig.wait_for_event(session, "session.stopped")
    assert rig.cli("rm", session)["ok"]
    launch = ("--resume", "--request-id=gone", f"--model={MODEL}", f"--cwd={rig.work}")
    assert "no conversation" in rig.cli("send", session, *launch, "--", "hi")["error"]["message"]


def test_models_says_which_providers_failed(rig):
    listed = rig.cli("models", "--harness=api", env={"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"})
    assert {"anthropic/scripted", "local/scripted"} <= {model["id"] for model in listed["models"]}
    assert listed["discovery"] == "partial" and listed["error"]["message"].startswith("openai:")


def test_the_scripted_model_refuses_what_the_real_one_would(rig):
    body = {"model": "m", "input": [{"type": "function_call", "call_id": "unanswered"}]}
    client = openai.OpenAI(base_url=f"{rig.model.url}/v1", api_key="dummy")
    with client, pytest.raises(openai.BadRequestError, match="No tool output"):
        client.responses.create(**body)


def test_the_demo_needs_no_vendor_cli_and_no_node(rig, tmp_path):
    (tmp_path / "dlgt").symlink_to(os.path.join(sysconfig.get_path("scripts"), "dlgt"))
    demo = rig.cli("demo", env={"PATH": str(tmp_path)})
    assert demo.status == 0, demo
    assert b"Tool said: 42" in demo.stdout and b"--harness claude" not in demo.stdout
