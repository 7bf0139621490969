"""v1, "send"."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.checked_rig import UNKNOWN_ID, new_command, send_command, unique


def assert_refused_with_no_effect(rig, code, session):
    before, prompt = rig.event_types(session), unique()
    error = rig.refused(code, *send_command(session, prompt=prompt))
    assert error["session_id"] == session
    assert rig.event_types(session) == before
    assert rig.show(session)["execution_seq"] == 1
    return error


def test_an_idle_session_takes_the_prompt_and_becomes_busy(shared, harness):
    session = shared.idle(harness=harness)
    receipt = shared.ok("send", session, "--request-id", harness, "--", "HISTORY")
    assert (receipt["session"]["id"], receipt["session"]["state"]) == (session, "busy")
    assert (receipt["execution_seq"], receipt["submission"]) == (2, "confirmed")
    assert receipt["correlation_id"] == harness
    assert shared.result(session)["final_text"] == "prompts: 2"


def test_words_after_the_dashes_are_joined_and_never_read_as_options(shared):
    shared.ok(*send_command(shared.idle(), prompt="--help"), "--human", "--", word := unique())
    assert shared.model.wait_for(word).prompt == f"--help --human -- {word}"


def test_stdin_is_the_other_way_to_give_the_prompt(shared):
    prompt = f"{unique()}\n\ttwo"
    shared.ok("send", shared.idle(), "--request-id", unique(), "--stdin", stdin=prompt)
    assert shared.model.wait_for(prompt).prompt == prompt


def test_a_busy_session_refuses(shared):
    assert_refused_with_no_effect(shared, "SESSION_BUSY", shared.busy())


def test_a_canceling_session_refuses_as_busy(shared):
    session = shared.busy("DEAF HANG")
    shared.refused("CANCEL_TIMEOUT", "cancel", session, "--timeout", "0")
    assert_refused_with_no_effect(shared, "SESSION_BUSY", session)


def test_a_blocked_session_refuses_and_says_what_a_person_should_run(shared):
    error = assert_refused_with_no_effect(shared, "SESSION_BLOCKED", session := shared.blocked())
    assert error["action"] == f"have a human run in a terminal: dlgt attach {session}"


def test_an_attached_session_refuses(shared):
    session = shared.idle()
    with contextlib.closing(shared.connect()) as person:
        person.call("session.attach", {"session": session})
        assert_refused_with_no_effect(shared, "SESSION_ATTACHED", session)


def test_plain_send_never_launches_and_hints_at_resume(shared):
    shared.ok("stop", stopped := shared.idle())
    assert (
        "--resume" in assert_refused_with_no_effect(shared, "SESSION_NOT_RUNNING", stopped)["hint"]
    )
    error = shared.refused("SESSION_NOT_RUNNING", *send_command(f"claude:{UNKNOWN_ID}"))
    assert "--resume" in error["hint"]
    shared.refused("NOT_FOUND", *send_command("@nobody"))


def test_a_refused_send_keeps_no_receipt(shared):
    session = shared.busy()
    shared.refused("SESSION_BUSY", *(command := send_command(session)))
    shared.ok("cancel", session)
    assert "replayed" not in shared.ok(*command)


def test_of_concurrent_sends_exactly_one_is_accepted(shared):
    session = shared.idle()
    with ThreadPoolExecutor(6) as pool:
        sends = pool.map(lambda _: shared.cli(*send_command(session, prompt="HANG")), range(6))
    assert sorted(outcome.status for outcome in sends) == [0, 5, 5, 5, 5, 5]


def test_a_retry_replays_even_while_busy_and_another_payload_is_refused(shared):
    command = send_command(shared.idle(), prompt="HANG")
    receipt = shared.ok(*command)
    assert shared.ok(*command) == receipt | {"replayed": True}
    shared.refused("INVALID_ARGUMENT", *command, "more")


def test_the_same_text_under_two_request_ids_runs_twice_with_no_pause_between(shared, harness):
    session = shared.idle(prompt := unique(), harness)
    assert [shared.ask(session, prompt)["execution_seq"] for _ in range(5)] == [2, 3, 4, 5, 6]
    assert shared.model.prompts().count(prompt) == 6


@pytest.mark.parametrize(
    "option",
    [
        *("--cwd=.", "--harness-option=a=b", "--no-auto-approve"),
        *("--startup-timeout=1", "--clean-env", "--pass-env=A", "--env=A=b", "--unset-env=A"),
    ],
)
def test_launch_options_need_resume(shared, option):
    error = shared.refused("INVALID_ARGUMENT", *send_command("@a", option))
    assert "only with --resume" in error["message"]


def test_a_model_or_an_effort_needs_resume_where_a_turn_cannot_have_its_own(shared):
    session = shared.idle(harness="claude")
    for option in ("--model=m", "--effort=low"):
        error = shared.refused("INVALID_ARGUMENT", *send_command(session, option))
        assert "only with --resume" in error["message"]


@pytest.mark.parametrize(
    "option", ["--harness", "--profile", "--wait", "--create", "--enqueue", "--fail-if-busy"]
)
def test_send_neither_chooses_a_harness_nor_waits_nor_queues(shared, option):
    error = shared.refused("INVALID_ARGUMENT", *send_command("@a", "--resume", option))
    assert f"no option {option}" in error["message"]


def test_resume_reuses_a_live_session(shared):
    session = shared.idle()
    assert shared.ok(*send_command(session, "--resume"))["execution_seq"] == 2
    assert "restarting" not in shared.event_types(session)


def test_resume_launches_a_stopped_conversation_with_new_choices_once(shared, harness):
    session = shared.idle(harness=harness, approval="full")
    shared.ok("stop", session)
    command = send_command(session, "--resume", "--model", "other", prompt="HISTORY")
    receipt = shared.ok(*command, cwd=shared.home)
    expected = {"id": session, "model": "other", "approval": "full", "cwd": str(shared.work)}
    assert receipt["session"].items() >= expected.items()
    assert (
        shared.result(session).items() >= {"execution_seq": 2, "final_text": "prompts: 2"}.items()
    )
    assert shared.ok(*command) == receipt | {"replayed": True}


def test_resume_continues_a_conversation_after_its_daemon_has_exited(rig, harness):
    session = rig.idle(harness=harness)
    rig.ok("server", "stop")
    rig.refused("SESSION_NOT_RUNNING", *send_command(session))
    receipt = rig.ok(*send_command(session, "--resume", prompt="HISTORY"))
    assert receipt["session"]["id"] == session
    page = rig.ok("fetch", session, "--cursor", receipt["cursor"], "--until=result", "--wait=1m")
    assert [result["final_text"] for result in page["sessions"][0]["results"]] == ["prompts: 2"]


def test_resuming_what_the_provider_does_not_have_fails_and_leaves_nothing(shared, harness):
    address = f"{harness}:{UNKNOWN_ID}"
    assert (
        UNKNOWN_ID in shared.refused("LAUNCH_FAILED", *send_command(address, "--resume"))["message"]
    )
    shared.refused("NOT_FOUND", "show", address)
    shared.refused("INVALID_ARGUMENT", *send_command(f"{harness}:--help", "--resume"))


def test_resume_takes_a_new_alias_if_the_old_one_is_in_use_but_only_if_it_launches(shared):
    shared.ok("stop", first := shared.idle(alias="@contested"))
    second = shared.ok(*new_command("--alias", "@contested"))["session"]["id"]
    shared.refused("LAUNCH_FAILED", *send_command(first, "--resume", "--env", "PATH=/nowhere"))
    assert shared.show(first)["session"]["alias"] == "@contested"
    assert shared.ok(*send_command(first, "--resume"))["session"]["alias"] != "@contested"
    assert shared.show("@contested")["session"]["id"] == second
