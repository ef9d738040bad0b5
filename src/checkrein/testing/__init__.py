"""For the author of a target: the tests that every target passes. They need pytest."""

import pytest

pytest.register_assert_rewrite("checkrein.testing.contract")

from checkrein.testing.contract import TargetContract  # noqa: E402

__all__ = ["TargetContract"]
