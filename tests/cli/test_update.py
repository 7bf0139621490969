"""`update`, against a local git URL."""

import shutil

import pytest

from dlgt.config.origin import Origin, newer_release
from tests.releases import CURRENT, NEXT, Repository


@pytest.fixture
def origin(dlgt, tmp_path_factory):
    return Repository(dlgt, tmp_path_factory.getbasetemp() / "uv")


@pytest.mark.parametrize("installer", ["uv pip", "uv tool", "pip"])
def test_update_installs_the_latest_release_and_refreshes_installed_skills(dlgt, origin, installer):
    copy = origin.install(installer=installer)
    skill = dlgt.home / ".claude" / "skills" / "dlgt" / "SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_bytes(copy.cli("skill").stdout)
    (origin.path / "dlgt" / "cli" / "SKILL.md").write_text("the next skill")
    origin.release(NEXT)

    assert copy.cli("update").json == {
        "ok": True,
        "updated": True,
        "previous_version": CURRENT,
        "version": NEXT,
        "skills": [str(skill)],
    }
    assert copy.cli("--version")["version"] == NEXT
    assert skill.read_text() == "the next skill"
    assert not (dlgt.home / ".codex" / "skills").exists()
    assert copy.cli("update")["updated"] is False


def test_the_latest_release_is_the_highest_numbered_plain_tag(origin):
    assert newer_release(Origin(origin.url, "pip")) is None
    for tag in ("v99.9.0", "v99.10.0", "v100.0.0-rc1", "nightly/v101.0.0", "v0.0.1"):
        origin.run("git", "tag", "--annotate", "--message", tag, tag)
    assert newer_release(Origin(origin.url, "pip")) == "99.10.0"


def test_a_copy_with_no_git_origin_is_told_how_to_update(dlgt):
    error = dlgt.cli("update")["error"]
    assert error["code"] == "UNSUPPORTED"
    assert "by path or git URL" in error["hint"]


def test_a_failed_update_says_why_and_leaves_a_working_copy(origin):
    def failure():
        outcome = copy.cli("update")
        assert (outcome.status, outcome["error"]["code"]) == (1, "UPDATE_FAILED")
        assert copy.cli("--version")["version"] == CURRENT
        return outcome["error"]["message"]

    copy = origin.install()
    origin.release(CURRENT, tag="v98.0.0")
    assert failure() == f"the tag v98.0.0 was installed, but this copy is now {CURRENT}"
    (origin.path / "pyproject.toml").write_text("[broken")
    origin.release(NEXT)
    assert failure().startswith("uv failed: ")
    shutil.rmtree(origin.path)
    assert "does not appear to be a git repository" in failure()
