import json

import pytest
from click.testing import CliRunner

from checkrein.cli.main import main
from tests.support.pulls import NEW, OLD
from tests.support.repository import Repository


class Project(Repository):
    def start(self, base=None, change=None):
        self.base = self.commit({"app.py": OLD} | (base or {}))
        self.commit({"app.py": NEW} | (change or {}))

    def invoke(self, *options, status):
        arguments = ["review", "run", "--root", str(self.folder), "--base", self.base, *map(str, options)]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def review(self, *options, status):
        return json.loads(self.invoke(*options, "--json", status=status).stdout)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.start()
    return project
