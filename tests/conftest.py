import os

import pytest

from tests.support import postgres
from tests.support.site import Site


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CHECKREIN_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test may find the developer's own store, key or configuration."""
    for name in [name for name in os.environ if name.startswith("CHECKREIN_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def postgresql():
    with postgres.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'store.db'}"
    else:
        with request.getfixturevalue("postgresql").database() as url:
            yield url


@pytest.fixture
def site(store_url, tmp_path):
    """An installation on each kind of store."""
    with Site(store_url, tmp_path) as site:
        yield site


@pytest.fixture
def sqlite_site(tmp_path):
    """For what doesn't depend on the kind of store."""
    with Site(f"sqlite:///{tmp_path / 'store.db'}", tmp_path) as site:
        yield site
