"""Installed outside the checkout, with nothing but its own dependencies."""

import pytest

from tests.releases import Repository


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installed_copy_runs_a_turn_on_both_real_clis(real, source, tmp_path_factory):
    origin = Repository(real, tmp_path_factory.getbasetemp() / "uv")
    if source == "wheel":
        origin.run("uv", "build", "--out-dir", real.root / "dist")  # by way of the sdist
        copy = origin.install(source=next((real.root / "dist").glob("*.whl")))
    else:
        copy = origin.install(installer="uv tool")

    for harness in ("claude", "codex"):
        ran = copy.cli("run", "--harness", harness, "--", f"SAY:héllo from {harness}")
        assert ran["result"]["final_text"] == f"héllo from {harness}"
    assert real.daemon().cmdline()[0].startswith(str(real.root))
    assert copy.cli("skill").stdout == real.cli("skill").stdout
