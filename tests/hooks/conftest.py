from contextlib import closing

import pytest

from tests.support.coding import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    with closing(Project(tmp_path, monkeypatch)) as project:
        yield project
