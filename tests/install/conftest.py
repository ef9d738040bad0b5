import fcntl
import os

import pytest

from tests.install.installation import Installation, install


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """Made once, however many workers there are."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "installed"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            install(folder)
            (folder / "done").touch()
    return folder


@pytest.fixture
def installation(installed, tmp_path):
    return Installation(installed / "venv", tmp_path)
