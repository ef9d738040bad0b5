import pytest

from tests.support.monitoring import Alertmanager


@pytest.fixture
def alertmanager(tmp_path):
    with Alertmanager(tmp_path / "alertmanager") as running:
        yield running
