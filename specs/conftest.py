import pytest

pytest.register_assert_rewrite("specs.crashes", "specs.daemon_invariants")
