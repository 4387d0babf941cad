import pytest

pytest.register_assert_rewrite("tests.audit", "tests.deployment", "tests.engine.stream")
