"""A plug-in from another package comes in by the same door as the shipped ones."""

import subprocess
import sys
from importlib.metadata import EntryPoint

import click
import pytest
import sqlalchemy as sa
from fastapi import APIRouter
from pydantic import BaseModel

import checkrein
from checkrein.app import plugins
from checkrein.app.background import in_background, plugin_jobs
from checkrein.app.backups import back_up, restore
from checkrein.app.config import config_model
from tests.support.notes import Notes
from tests.support.site import Site, eventually

visits = sa.Table("diary_visits", sa.MetaData(), sa.Column("note", sa.Text))


class Settings(BaseModel):
    greeting: str


@click.command()
def greet():
    click.echo("Hello.")


class Diary(checkrein.Plugin[Settings]):
    settings_type = Settings
    commands = {"greet": f"{__name__}:greet"}  # noqa: RUF012
    migrations = (lambda transaction: visits.create(transaction.connection),)
    tables = (visits,)
    is_closed = False

    def targets(self, settings):
        return [Notes()]

    def jobs(self):
        return [checkrein.Job(self.visit, 0.01)]

    def visit(self):
        with self.host.store.write() as transaction:
            transaction.execute(visits.insert().values(note=self.settings.greeting))

    def routes(self):
        router = APIRouter()
        router.get("/api/diary")(lambda: {"greeting": self.settings.greeting})
        router.post("/api/diary")(self.visit)
        return [router]

    def close(self):
        self.is_closed = True


@pytest.fixture
def site(sqlite_site, monkeypatch):
    for name, path in {"diary": f"{__name__}:Diary", "broken": "absent:Plugin"}.items():
        monkeypatch.setitem(plugins.installed(), name, EntryPoint(name, path, plugins.GROUP))
    sqlite_site.configure('[diary]\ngreeting = "Hello"')
    yield sqlite_site
    config_model.cache_clear()


def test_it_brings_tools_a_command_and_a_route_behind_sign_in(site):
    assert site.call("write_note", name="a", text="b")["status"] == "done"
    assert site.cli("greet").stdout == "Hello.\n"
    assert site.http("viewer").get("/api/diary").json() == {"greeting": "Hello"}
    assert site.http().get("/api/diary").status_code == 401


def test_its_routes_let_viewers_look_and_only_administrators_write(site):
    statuses = {
        role: [
            site.http(role, f"{role}-{method}").request(method, "/api/diary").status_code for method in ("GET", "POST")
        ]
        for role in ("agent", "source", "viewer", "admin")
    }
    assert statuses == {"agent": [403, 403], "source": [403, 403], "viewer": [200, 403], "admin": [200, 200]}


def test_its_job_runs_and_its_table_is_backed_up(site, tmp_path):
    with in_background(site.app, plugin_jobs(site.app)):
        eventually(lambda: site.sql("SELECT * FROM diary_visits"))
    back_up(site.app.store, tmp_path / "backup.db")
    restore(tmp_path / "backup.db", url := f"sqlite:///{tmp_path / 'restored.db'}")
    with Site(url, tmp_path) as restored:
        restored.configure('[diary]\ngreeting = "Hello"')
        assert restored.sql("SELECT DISTINCT note FROM diary_visits") == [("Hello",)]
        diary = restored.app.plugins["diary"]
    assert diary.is_closed


@pytest.mark.parametrize(("config", "phrase"), [("[diary]", "diary.greeting is required"), ("[broken]", "absent")])
def test_a_bad_section_or_a_broken_plugin_is_named(site, config, phrase):
    site.locations.config.write_text(config)
    assert phrase in site.cli("config", "check", status=2).stderr


def test_importing_the_core_and_the_api_loads_no_target():
    program = "from checkrein import *; import sys, checkrein.web.application; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "checkrein.changes.gate.gate" in loaded
    assert [name for name in loaded if name.startswith("checkrein.targets")] == []
