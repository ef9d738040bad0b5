import os
import re
import shutil
from contextlib import closing

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from checkrein.store.engine import Store
from checkrein.store.migrate import migrate
from tests.support import postgres
from tests.support.models import model_server
from tests.support.site import Site

_OF_JOBS_AND_ACCOUNTS = ("GITHUB_", "GH_", "GITEA_", "OPENAI_", "ANTHROPIC_", "OTEL_")

# So that a failure comes from the change under test. `make soak` is what looks for new examples.
settings.register_profile("checkrein", derandomize=not os.environ.get("CHECKREIN_TEST_FUZZ_EXAMPLES"), database=None)
settings.load_profile("checkrein")

_REAL_SERVERS = {"postgresql", "chromium", "prometheus", "alertmanager", "proxied"}
_FULL_FOLDERS = {"faults", "install"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` leaves out what is marked `full`. The commonest reasons need no mark by hand."""
    for item in items:
        variant = item.callspec.id if hasattr(item, "callspec") else ""
        on_postgresql = re.search(r"(^|-)(postgres(ql)?\d*|pgbouncer)($|-)", variant, re.IGNORECASE)
        if on_postgresql or _REAL_SERVERS.intersection(item.fixturenames) or item.path.parent.name in _FULL_FOLDERS:
            item.add_marker("full")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CHECKREIN_TEST_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test may find the developer's own store, key, configuration or accounts."""
    for name in [name for name in os.environ if name.startswith("CHECKREIN_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    for name in [name for name in os.environ if name == "CI" or name.startswith(_OF_JOBS_AND_ACCOUNTS)]:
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


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Copying it takes a fraction of the time that the migrations do."""
    path = tmp_path_factory.mktemp("empty") / "store.db"
    with closing(Store(f"sqlite:///{path}")) as store:
        migrate(store)
    return path


@pytest.fixture
def site(store_url, empty_store, tmp_path):
    """An installation on each kind of store."""
    if store_url.startswith("sqlite") and not (tmp_path / "store.db").exists():
        shutil.copy(empty_store, tmp_path)
    with Site(store_url, tmp_path) as site:
        yield site


@pytest.fixture
def sqlite_site(empty_store, tmp_path):
    """For what doesn't depend on the kind of store."""
    shutil.copy(empty_store, tmp_path)
    with Site(f"sqlite:///{tmp_path / 'store.db'}", tmp_path) as site:
        yield site


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium isn't installed (on Debian: apt install chromium)")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium, sqlite_site):
    """Signs someone in. A script error or a breach of the content policy fails the test."""
    contexts, errors = [], []

    def open_page(name="operator", **options):
        contexts.append(chromium.new_context(base_url=sqlite_site.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(f"/sign-in?code={sqlite_site.app.sign_ins.new_link_code(name)}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def model():
    with model_server() as server:
        yield server
