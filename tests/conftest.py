import os

import pytest

from discrim.compat.session import RUnavailableError, r_versions


def pytest_runtest_setup(item):
    if item.get_closest_marker("live"):
        try:
            r_versions(["MASS", "nnet", "e1071", "gbm"])
        except RUnavailableError as error:
            if os.environ.get("DISCRIM_REQUIRE_R"):
                raise
            pytest.skip(str(error))
