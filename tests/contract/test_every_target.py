"""Each shipped target, and each example, passes the suite in `checkrein.testing`."""

import subprocess
import sys

import pytest

import checkrein
from checkrein.testing import TargetContract
from tests.contract.subjects import EXAMPLE, SUBJECTS, PostgreSQLRows


class TestEveryTarget(TargetContract):
    @pytest.fixture(params=SUBJECTS)
    def opened(self, request, site, monkeypatch):
        self.subject = request.param(site, monkeypatch)
        self.subject.set_up("")
        yield checkrein.Client(site.app), site.locations.config

    def write(self, step):
        return self.subject.write(step)

    def bad_write(self):
        return self.subject.bad_write()

    def state(self):
        return self.subject.state()

    def edit_by_hand(self):
        self.subject.meddle()

    def outdate(self):
        self.subject.outdate()

    def send(self, tool, arguments):
        return self.subject.send(tool, arguments)

    def test_the_journal_has_the_call_its_outcome_and_its_undo(self, site):
        answer = self.subject.change()
        assert site.events()[-2:] == [("action_called", "agent:triage"), ("action_done", "agent:triage")]
        site.undo(answer)
        assert site.events()[-1] == ("action_undone", "person:operator")


@pytest.mark.parametrize("store_url", ["postgresql"], indirect=True)
class TestRowsOnPostgreSQL(TestEveryTarget):
    @pytest.fixture
    def opened(self, site, postgresql):
        self.subject = PostgreSQLRows(site, postgresql)
        self.subject.set_up("")
        return checkrein.Client(site.app), site.locations.config


@pytest.mark.full
def test_the_examples_own_tests_pass_in_its_folder():
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-c", "/dev/null", "-p", "no:cacheprovider", "test_flags.py"]
    ran = subprocess.run(command, cwd=EXAMPLE.with_name("flags"), capture_output=True, text=True)
    assert "10 passed" in ran.stdout, ran.stdout
