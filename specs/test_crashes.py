import random

import pytest

from specs.crashes import survive_kills
from specs.soak import SOAK


@pytest.mark.timeout(0 if SOAK else 300)
def test_sigkills_under_load_lose_nothing_repeat_nothing_and_leave_nothing(dlgt):
    kills, seed = (round(1000 * SOAK), random.randrange(10**9)) if SOAK else (30, 0)
    print(f"{kills} kills, seed {seed}")
    statuses = survive_kills(dlgt, ["claude", "codex"], kills, seed)
    print(dict(statuses))
    assert min(statuses["completed"], statuses["interrupted"]) >= kills // 5
