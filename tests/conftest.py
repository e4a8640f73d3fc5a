import os
import signal

import pytest

from discrim.compat.session import RUnavailableError, r_versions


def pytest_configure():
    # A background job starts with Ctrl-C ignored, and the tests of it would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("live"):
        try:
            r_versions(["MASS", "nnet", "e1071", "gbm"])
        except RUnavailableError as error:
            pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With DISCRIM_REQUIRE_R set, as in CI, a live test that is skipped has failed."""
    report = yield
    if report.skipped and item.get_closest_marker("live") and os.environ.get("DISCRIM_REQUIRE_R"):
        report.outcome, report.longrepr = "failed", f"A live test was skipped: {report.longrepr}"
    return report
