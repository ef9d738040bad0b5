import pytest

from tests.support.workspaces import Project


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


@pytest.fixture
def project(site, tmp_path):
    return lambda setup="", **options: Project(site, tmp_path.resolve() / "project", setup, **options)
