from tests.cli.checked_rig import unique


def stopped_after(rig, turns, **params):
    session = rig.idle("SAY:1", **params)
    for number in range(2, turns + 1):
        rig.ask(session, f"SAY:{number}")
    rig.call("session.stop", session=session)
    return session


def answers(rig, session, *options):
    return [turn["final_text"] for turn in rig.ok("turns", session, *options)["turns"]]


def test_rm_deletes_an_ended_session_and_its_request_id_then_runs_nothing(shared):
    shared.refused("SESSION_UNAVAILABLE", "rm", shared.idle())
    run = ("run", "--harness", "codex", "--request-id", (name := unique()), "--", name)
    session = shared.ok(*run)["session"]["id"]
    assert shared.ok("rm", session)["sessions"] == [
        {"session_id": session, "turns": 1, "removed": True}
    ]
    shared.refused("NOT_FOUND", "show", session)
    shared.refused("NOT_FOUND", *run)
    assert shared.model.prompts().count(name) == 1


def test_prune_keeps_the_newest_and_a_dry_run_deletes_nothing(shared):
    session = stopped_after(shared, 4)
    assert (
        shared.ok("prune", session, "--keep-turns", "1", "--dry-run")["sessions"][0]["turns"] == 3
    )
    assert answers(shared, session) == ["1", "2", "3", "4"]
    shared.ok("prune", session, "--keep-turns", "1")
    assert answers(shared, session) == ["4"]
    assert shared.ok("run", "--session", session, "--", "again")["result"]["execution_seq"] == 5


def test_a_cursor_from_before_a_prune_reports_the_gap(shared):
    session = shared.idle()
    cursor = shared.send(session, "SAY:lost")["cursor"]
    shared.result(session)
    shared.ok("stop", session)
    shared.ok("prune", session, "--keep-turns", "0")
    assert shared.ok("fetch", session, "--cursor", cursor)["reason"] == "gap"


def test_prune_by_age_spares_what_runs_and_what_is_newer(rig):
    old, running = stopped_after(rig, 1), rig.idle()
    assert rig.ok("prune", "--older-than", "7d")["sessions"] == []
    assert [each["session_id"] for each in rig.ok("prune", "--older-than", "0")["sessions"]] == [
        old
    ]
    assert [each["id"] for each in rig.ok("list", "--all")["sessions"]] == [running]
    rig.refused("INVALID_ARGUMENT", "prune")


def test_keep_turns_prunes_as_it_goes(shared):
    assert answers(shared, stopped_after(shared, 4, keep_turns=2)) == ["3", "4"]


def test_stats_add_up_by_harness_profile_or_model(rig):
    rig.ask(rig.idle(profile="review", model="large"), "FAIL:500")
    rig.idle()
    (codex,) = rig.ok("stats")["stats"]
    assert (codex["name"], codex["runs"], codex["completed"], codex["input_tokens"]) == (
        "codex",
        3,
        2,
        240,
    )
    by_profile = {s["name"]: s["success_rate"] for s in rig.ok("stats", "--by", "profile")["stats"]}
    assert by_profile == {None: 1, "review": 0.5}
    assert [s["name"] for s in rig.ok("stats", "--by", "model")["stats"]] == ["large", "scripted"]
    assert rig.ok("stats", "--since", "0")["stats"] == []


def test_list_filters_by_name_and_state_and_keeps_the_newest(rig):
    first, ended = rig.idle(title="review a"), stopped_after(rig, 1, title="review b")
    busy = rig.busy(alias="@build")

    def listed(*options):
        return [session["id"] for session in rig.ok("list", *options)["sessions"]]

    assert listed("--name", "review*") == [first]
    assert listed("--name", "review*", "--all") == [first, ended]
    assert listed("--name", "bui*") == listed("--state", "busy") == [busy]
    assert listed("--state", "stopped") == [ended]
    assert listed("--all", "--limit", "2") == [ended, busy]


def test_a_fork_needs_a_conversation_that_is_at_rest(shared):
    shared.refused("SESSION_BUSY", "fork", shared.busy(), "--request-id", unique())
    shared.refused("UNSUPPORTED", "fork", shared.idle(), "--at", "1", "--request-id", unique())
    silent = shared.new("LATE:never", "codex")
    shared.ok("stop", silent, "--force")
    assert (
        "no conversation"
        in shared.refused("INVALID_ARGUMENT", "fork", silent, "--request-id", unique())["message"]
    )
