import sys
from contextlib import ExitStack

import pytest

from tests.faults.servers import launcher
from tests.faults.world import World
from tests.support import postgres


@pytest.fixture(scope="session")
def launch():
    if sys.platform != "linux":
        pytest.skip("Filling a process's disk takes Linux")
    with launcher() as launch:
        yield launch


@pytest.fixture(scope="session")
def own_postgresql():
    """Other tests couldn't share one that is restarted."""
    with postgres.running() as server:
        yield server


@pytest.fixture
def new_world(launch, own_postgresql, tmp_path):
    with ExitStack() as stack:
        yield lambda store, without=None: stack.enter_context(World(launch, own_postgresql, store, tmp_path, without))
