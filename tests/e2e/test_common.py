"""What every Harness does: each case works, or is UNSUPPORTED, exactly as the Harness declares."""

import json
import os
import secrets
import shutil

import pytest

from dlgt.testing.model.plan import CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS
from tests.e2e.conftest import CheckedRig, Tool

# A test id, and the parameters that launch it. `other` is a second model that it can use.
HARNESSES = {
    "claude": {"harness": "claude", "other": "claude-opus-4-8"},
    "codex": {"harness": "codex", "other": "gpt-5.5"},
    "grok": {"harness": "grok", "other": "scripted-too"},
    "api-messages": {"harness": "api", "other": "anthropic/scripted-too"},
    "api-responses": {"harness": "api", "other": "openai/scripted-too"},
    "api-chat": {"harness": "api", "other": "local/scripted-too"},
}
if os.environ.get("DLGT_TEST_EVERY_CLI"):
    HARNESSES |= {
        "opencode": {"harness": "opencode", "other": "scripted/scripted-too"},
        "gemini": {"harness": "gemini", "other": "scripted-too"},
    }


class Agent:
    """One Harness on one daemon. Cases that need no launch of their own share a Session."""

    def __init__(self, rig, other, **launch):
        self.rig, self.other_model, self.launch = rig, other, launch
        (self.declared,) = rig.call("harness.list", harness=launch["harness"])["harnesses"]
        self._shared, self._config = None, {}
        if launch["harness"] == "api":
            url = f"{rig.model.url}/v1"
            (file := rig.root / "api.toml").write_text(f'providers.local.base_url = "{url}"')
            self._config = {"harness_config": {"providers": {"local": {"base_url": url}}}}
            rig.environment["DLGT_CONFIG"] = str(file)
            rig.environment["DLGT_API_MODEL"] = other.removesuffix("-too")

    def can(self, ability):
        return ability in self.declared["abilities"]

    def new(self, prompt, **params):
        return self.rig.new(prompt, **self.launch | self._config | params)

    @property
    def shared(self):
        """It asks, so that requests can be answered."""
        if (
            not self._shared
            or self.rig.call("session.read", session=self._shared)["session"]["state"] != "idle"
        ):
            self._shared = self.new("SAY:ready", approval="manual")
            assert self.rig.result(self._shared)["final_text"] == "ready"
        return self._shared

    def attempt(self, ability, command, *arguments):
        """The command's outcome if the ability is declared, and otherwise None."""
        outcome = self.rig.cli(command, *arguments)
        if self.can(ability):
            assert outcome["ok"], outcome
            return outcome
        assert outcome["error"]["code"] == "UNSUPPORTED"
        return None

    def run(self, ability, *arguments):
        options = [f"--{name}={value}" for name, value in self.launch.items()]
        return self.attempt(ability, "run", *options, *arguments)

    def send(self, ability, session, delivery, prompt):
        options = ("--request-id", unique(), "--delivery", delivery)
        return self.attempt(ability, "send", session, *options, "--", prompt)

    def waiting_request(self, session):
        assert self.rig.settle(session)["session"]["state"] == "blocked"
        (request,) = self.rig.cli("approvals", session)["approvals"]
        return request

    def answer(self, session, request, *decision):
        return self.attempt(
            "answer", "answer", session, f"--request={request['request']}", *decision
        )

    def last_call(self):
        return json.dumps(self.rig.model.requests[-1].body)


def unique():
    return secrets.token_hex(6)


@pytest.fixture(scope="module", params=HARNESSES)
def agent(request):
    launch = HARNESSES[request.param]
    name = launch["harness"]
    assert name == "api" or shutil.which(name), f"{name} is not on PATH; `./dev test` installs it"
    with CheckedRig(real=True) as rig:
        yield Agent(rig, **launch)


def test_prompts_reach_the_model_as_text(agent):
    session = agent.shared
    for prompt in ("/compact", "!date > stamp", "$about", "all:\n\tcc é 👩‍💻 D:\\data\\"):
        assert agent.rig.ask(session, prompt)["final_text"] == "ok"
        assert agent.rig.model.prompts()[-1].removeprefix("Task:\n") == prompt
    assert not (agent.rig.work / "stamp").exists()


def test_usage_is_that_of_the_execution_alone(agent):
    ran = agent.rig.cli("run", "--session", agent.shared, "--", "SAY:counted")
    assert ran["result"]["final_text"] == "counted"
    if agent.can("usage"):
        options = [f"--{name}={value}" for name, value in agent.launch.items()]
        usage = agent.rig.cli("run", *options, "--approval=full", "--", "BASH:true")["result"][
            "usage"
        ]
        counts = [usage[f"{kind}_tokens"] for kind in ("input", "cached_input", "output")]
        assert counts == [2 * INPUT_TOKENS, 2 * CACHED_TOKENS, 2 * OUTPUT_TOKENS]


def test_an_allowed_command_runs_and_follow_tells_of_it_and_narration_is_not_the_answer(agent):
    rig, session, name = agent.rig, agent.shared, unique()
    command = f"echo through | tee {name}"
    rig.send(session, f"ESCALATE:{command}")
    request = agent.waiting_request(session)
    assert request["kind"] == "permission"
    assert command in request["summary"]
    assert not (rig.work / name).exists()
    if agent.answer(session, request, "allow"):
        assert rig.result(session)["final_text"] == "Tool said: through"
        followed = rig.cli("follow", session).stdout.decode()
        assert followed.index(command) < followed.index('"through') < followed.index("Tool said")


def test_a_denied_command_does_not_run_and_the_model_hears_why(agent):
    rig, session, name = agent.rig, agent.shared, unique()
    rig.send(session, f"ESCALATE:echo no > {name}")
    if agent.answer(session, agent.waiting_request(session), "deny", "--reason", f"not {name}"):
        assert rig.result(session)["status"] == "completed"
        assert f"not {name}" in agent.last_call()
    assert not (rig.work / name).exists()


def test_a_cancel_withdraws_a_request_and_spares_the_next_turn(agent):
    rig, session, name = agent.rig, agent.shared, unique()
    rig.send(session, f"ESCALATE:echo no > {name}")
    agent.waiting_request(session)
    assert rig.call("session.cancel", session=session)["result"]["status"] == "canceled"
    assert rig.cli("approvals", session)["approvals"] == []
    assert rig.ask(session, "SAY:next")["final_text"] == "next"
    assert not (rig.work / name).exists()


def test_a_cancel_ends_a_running_command_which_full_has_let_run(agent):
    tool = Tool(agent.rig)
    session = agent.new(f"BASH:{tool.command}", approval="full")
    tool.wait_until_running()
    assert agent.rig.call("session.cancel", session=session)["result"]["status"] == "canceled"
    assert tool.ends_within(10)
    agent.rig.call("session.stop", session=session)


def test_a_steer_joins_the_execution_once(agent):
    rig, session, gate = agent.rig, agent.shared, unique()
    seq = rig.send(session, f"GATE:{gate} SAY:unsteered")["execution_seq"]
    rig.model.wait_for(gate)
    steered = agent.send("steer", session, "steer", f"SAY:steered {gate}")
    rig.model.open_gate(gate)
    result = rig.result(session)
    assert result["execution_seq"] == seq
    assert result["final_text"] == (f"steered {gate}" if steered else "unsteered")
    assert sum(f"SAY:steered {gate}" in prompt for prompt in rig.model.prompts()) == bool(steered)


def test_a_replacement_cancels_and_goes_before_what_is_queued(agent):
    rig, session, word = agent.rig, agent.shared, unique()
    seq = rig.send(session, f"HANG {word}")["execution_seq"]
    rig.model.wait_for(word)
    rig.send(session, "SAY:queued", delivery="queue")
    rig.send(session, "SAY:instead", delivery="replace")
    rig.wait_for_event(session, "session.idle", seq + 2)
    turns = rig.cli("turns", session, f"--after={seq - 1}")["turns"]
    assert [turn["status"] for turn in turns] == ["canceled", "completed", "completed"]
    assert [turn["final_text"] for turn in turns[1:]] == ["instead", "queued"]


def test_a_note_starts_no_turn_and_reaches_the_next_call(agent):
    rig, session, note = agent.rig, agent.shared, unique()
    before = rig.call("session.read", session=session)["execution_seq"]
    noted = agent.send("note", session, "note", note)
    result = rig.ask(session, "SAY:after")
    assert (result["execution_seq"], result["final_text"]) == (before + 1, "after")
    assert agent.last_call().count(note) == bool(noted)


def test_a_fork_has_the_conversation_and_then_goes_its_own_way(agent):
    rig, session, before, after = agent.rig, agent.shared, unique(), unique()
    rig.ask(session, before)
    if forked := agent.attempt("fork", "fork", session, "--request-id", unique()):
        rig.ask(forked["session"]["id"], after)
        assert before in agent.last_call()
        rig.call("session.stop", session=forked["session"]["id"])
        rig.ask(session, "and the original")
        assert after not in agent.last_call()


def test_a_stopped_conversation_resumes_with_its_model(agent):
    options = [f"--{name}={value}" for name, value in agent.launch.items()]
    word = unique()
    session = agent.rig.cli("run", *options, f"--model={agent.other_model}", "--", word)["session"]
    if ran := agent.attempt("resume", "run", "--session", session["id"], "--", "SAY:again"):
        assert (ran["result"]["execution_seq"], ran["result"]["final_text"]) == (2, "again")
        assert word in agent.last_call()
        assert agent.other_model.endswith(agent.rig.model.requests[-1].body["model"])


def test_a_conversation_moves_to_another_directory_or_stays_whole_where_it_was(agent):
    (elsewhere := agent.rig.work / unique()).mkdir()
    session = agent.run("resume", "--approval=full", "--", word := unique())["session"]["id"]
    again = ("run", "--session", session)
    moved = agent.attempt("move", *again, f"--cwd={elsewhere}", "--", "BASH:pwd")
    ran = moved or agent.rig.cli(*again, "--", "BASH:pwd")
    assert ran["result"]["final_text"] == f"Tool said: {elsewhere if moved else agent.rig.work}"
    assert word in agent.last_call()


def test_instructions_reach_the_model(agent):
    rule = unique()
    if agent.run("instructions", "--instructions", f"Always {rule}.", "--", "hi"):
        assert rule in agent.last_call()


def test_effort_reaches_the_model(agent):
    if agent.run("effort", f"--model={agent.other_model}", "--effort=medium", "--", "hi"):
        assert 'effort": "medium"' in agent.last_call()


def test_a_refusal_by_the_provider_is_a_failure_with_its_cause(agent):
    session = agent.shared
    result = agent.rig.ask(session, "FAIL:401")
    assert (result["status"], result["error"]["code"]) == ("failed", "AUTHENTICATION_FAILED")
    assert agent.rig.ask(session, "SAY:next")["final_text"] == "next"
