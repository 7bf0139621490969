"""v1, "Identifier and naming model"."""

import json
import os
import re

import pytest

from tests.cli.checked_rig import UNKNOWN_ID, new_command, send_command, unique


def test_the_id_is_the_providers_own_with_the_harness_before_it(shared, harness):
    session = shared.ok(*new_command(harness=harness))["session"]["id"]
    shared.result(session)
    prefix, provider_id = session.split(":")
    assert prefix == harness
    assert list(shared.home.glob(f".{harness}/**/*{provider_id}*"))


@pytest.mark.parametrize(
    ("title", "slug"),
    [("run review", "run-review"), ("  Fix: the_BUG!! ", "fix-the-bug"), ("?!", "session")],
)
def test_the_default_alias_is_the_titles_slug_and_a_random_suffix(shared, title, slug):
    session = shared.show(shared.new("hello", "codex", title=title))["session"]
    assert re.fullmatch(rf"@{slug}-[a-z0-9]{{6}}", session["alias"])
    assert shared.show(session["alias"])["session"]["id"] == session["id"]


def test_titles_need_not_be_unique(shared):
    first, second = (shared.ok(*new_command("--title", "same"))["session"] for _ in range(2))
    assert first["title"] == second["title"] == "same"
    assert first["alias"] != second["alias"]


def test_an_active_alias_is_refused_and_nothing_is_launched(shared):
    owner = shared.busy(alias="@taken")
    before = shared.ok("list", "--all")["sessions"]
    env = {"DLGT_CODEX_BIN": shared.program("touch launched")}
    error = shared.refused("ALIAS_IN_USE", *new_command("--alias", "@taken"), env=env)
    assert error["session_id"] == owner
    assert len(shared.ok("list", "--all")["sessions"]) == len(before)
    assert not (shared.work / "launched").exists()


def test_an_alias_is_free_once_its_session_has_stopped_and_the_id_still_works(shared):
    first = shared.idle("SAY:first", alias="@reused")
    shared.ok("stop", "@reused")
    second = shared.idle("SAY:second", alias="@reused")
    assert shared.ok("show", "@reused")["session"]["id"] == second
    assert shared.ok("show", first)["result"]["final_text"] == "first"


@pytest.mark.parametrize("alias", ["plain", "@", "@two words", "@a/b", "@" + "x" * 65, "@self"])
def test_a_malformed_alias_is_refused_by_name(shared, alias):
    error = shared.refused("INVALID_ARGUMENT", *new_command("--alias", alias))
    assert error["message"].startswith("alias ")


@pytest.mark.parametrize("address", ["@nobody", f"codex:{UNKNOWN_ID}", "internal:1234", "junk"])
def test_an_unknown_address_is_not_found(shared, address):
    assert address in shared.refused("NOT_FOUND", "show", address)["message"]


def test_a_starting_session_owns_its_alias_and_its_internal_id_stays_private(shared):
    os.mkfifo(started := shared.root / unique())
    never_ready = shared.program(f"echo > {started}; exec sleep 600")
    env = shared.environment | {"DLGT_CODEX_BIN": never_ready}
    with shared.start(*new_command("--alias", "@slow"), env=env) as launching:
        started.read_text()
        said = [
            shared.refused("ALIAS_IN_USE", *new_command("--alias", "@slow")),
            shared.refused("SESSION_UNAVAILABLE", *send_command("@slow")),
            shared.refused("SESSION_UNAVAILABLE", "restart", "@slow"),
            shared.ok("list", "--all"),
            shared.ok("events"),
            shared.ok("stop", "@slow"),
        ]
        error = json.loads(launching.stdout.read())["error"]
    assert "internal:" not in json.dumps(said)
    assert error["code"] == "LAUNCH_FAILED"
    assert error["launch_id"].startswith("internal:")
    assert "session_id" not in error
