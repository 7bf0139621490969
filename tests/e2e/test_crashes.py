import pytest

from specs.crashes import survive_kills


@pytest.mark.parametrize("harness", ["claude", "codex", "grok"])
def test_a_sigkill_under_load_loses_nothing_repeats_nothing_and_leaves_nothing(real, harness):
    assert survive_kills(real, [harness], kills=1, seed=1, least_work=2)["completed"] >= 2
