import pytest

from checkrein.targets.forges import api
from checkrein.targets.forges.github import GitHub
from tests.support import gitea
from tests.support.pulls import NEW, OLD, OnGitea, OnGitHub
from tests.support.repository import Repository


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    repository = Repository(tmp_path_factory.mktemp("base") / "shop")
    repository.commit({"app.py": OLD, "other.py": "untouched = True\n"})
    return repository


@pytest.fixture(scope="session")
def gitea_server(base):
    with gitea.running(base) as server:
        yield server


@pytest.fixture
def open_pull(request, base, sqlite_site, tmp_path, monkeypatch):
    monkeypatch.setattr(GitHub, "write_gap", 0)
    monkeypatch.setattr(api, "READ_PAUSES", (0, 0))

    def open_pull(kind, files=None):
        repository = Repository(tmp_path / "checkout", clone=base)
        repository.commit(files or {"app.py": NEW})
        pull = sqlite_site.enter_context(
            {"github": OnGitHub, "gitea": OnGitea}[kind](sqlite_site, repository, monkeypatch)
        )
        pull.open(*[request.getfixturevalue("gitea_server")] if kind == "gitea" else [])
        pull.act_as("bot")
        return pull

    return open_pull


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.full)])
def kind(request):
    return request.param


@pytest.fixture
def pull(open_pull, kind):
    return open_pull(kind)


@pytest.fixture
def on_github(open_pull):
    return open_pull("github")


@pytest.fixture
def on_gitea(open_pull):
    return open_pull("gitea")
