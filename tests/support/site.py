"""One installation of Checkrein, and the ways in which tests use it."""

import json
import os
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import cached_property

import httpx2
import pytest
import sqlalchemy as sa
import zstandard
from click.testing import CliRunner

from checkrein.app.locations import Locations
from checkrein.auth.tokens import Principal
from checkrein.changes.gate.request import Caller
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.history.listing import Selection
from checkrein.cli.main import main
from checkrein.compat.first_release import Checkrein
from checkrein.errors import CheckreinError
from checkrein.web.server import WebServer

ADMIN = Principal("operator", "admin")
VIEWER = Principal("auditor", "viewer")
SOURCE = Principal("alertmanager", "source")
ASK = '[[policy]]\ndecision = "ask"\n'
COMMAND = [sys.executable, "-m", "checkrein"]


@contextmanager
def refused(code, *phrases):
    with pytest.raises(CheckreinError) as caught:
        yield
    assert caught.value.code == code, caught.value.message
    for phrase in phrases:
        assert phrase in caught.value.message, caught.value.message


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


def alert(name="DiskFull", starts="2030-01-01T00:00:00Z", **labels):
    return {"status": "firing", "labels": {"alertname": name, **labels}, "annotations": {}, "startsAt": starts}


class Site(ExitStack):
    def __init__(self, store_url, folder):
        super().__init__()
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.locations = Locations(store_url, folder / "checkrein.toml", folder / "key")
        self._registered = set()
        self._tokens = {}
        self.configure("")

    def configure(self, config, targets=()):
        """Write the configuration, and start afresh with it."""
        self.locations.config.write_text(config)
        self.app = self.enter_context(Checkrein(self.locations, targets=targets))

    @property
    def environment(self):
        where = self.locations
        named = {"STORE": where.store, "CONFIG": where.config, "KEY_FILE": where.key_file}
        return os.environ | {f"CHECKREIN_{name}": str(value) for name, value in named.items()} | {"LOGNAME": "operator"}

    def caller(self, agent="triage", run="run-1"):
        if agent not in self._registered:
            self.app.tokens.register_agent(agent)
            self._registered.add(agent)
        return Caller(agent, run)

    def token(self, agent):
        if agent not in self._tokens:
            self._tokens[agent] = self.app.tokens.add(agent, "agent")
        return self._tokens[agent]

    def read(self, tool, /, agent="triage", **arguments):
        return self.app.gate.call(self.caller(agent), tool, arguments)

    def call(self, tool, /, agent="triage", **arguments):
        return self.read(tool, agent, **{"evidence": "It was noisy."} | arguments)

    def edit(self, tool, /, **arguments):
        return self.app.edits.write(Principal("colleague", "admin"), tool, arguments)

    def create_mute(self, **fields):
        return self.call("create_mute_rule", **{"metric_name": "DiskFull"} | fields)

    def create_rule(self, name="Lag", **fields):
        return self.call("create_custom_alert_rule", name=name, **{"definition": {"expr": "lag > 30"}} | fields)

    def set_override(self, value, **fields):
        return self.call("set_alert_threshold_override", **{"key": "cpu", "server": "db1", "value": value} | fields)

    def mutes(self):
        return self.read("get_mute_rules", limit=1000)["mute_rules"]

    def rules(self):
        return self.read("get_custom_alert_rules", limit=1000)["custom_rules"]

    def overrides(self):
        return self.read("get_alert_threshold_overrides", limit=1000)["threshold_overrides"]

    def send_alerts(self, *alerts):
        return self.app.alert_intake.receive(SOURCE, {"version": "4", "alerts": list(alerts)})

    def undo(self, answer, **options):
        return self.app.undo.undo(ADMIN, answer["change_id"], **options)

    def redo(self, answer, **options):
        return self.app.undo.redo(ADMIN, answer["change_id"], **options)

    def approve(self, answer):
        return self.app.approvals.approve(ADMIN, answer["change_id"])

    def rewind(self, stretch=None, **options):
        return self.app.rewind.rewind(ADMIN, stretch or ChangeRange("run-1"), **options)

    def show(self, answer):
        return self.app.details.show(ADMIN, answer["change_id"])

    def overview(self, **selection):
        return self.app.listing.overview(ADMIN, Selection(**selection))

    def changes(self, **selection):
        return self.overview(**selection)["changes"]

    def events(self):
        return [(entry["event"], entry["actor"]) for entry in self.app.export()]

    def cli(self, *arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, arguments, env=self.environment, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def cli_json(self, *arguments, status=0):
        return json.loads(self.cli(*arguments, "--json", status=status).stdout)

    def sql(self, *statements):
        """As an administrator of the database. Returns the last statement's rows."""
        with self.app.store.write() as transaction:
            for statement in statements:
                result = transaction.connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def tamper(self, *statements):
        """Take the journal's guards off first."""
        if self.app.store.engine.name == "sqlite":
            triggers = self.sql("SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name LIKE 'journal%'")
            self.sql(*(f"DROP TRIGGER {name}" for (name,) in triggers), *statements)
        else:
            self.sql("SET LOCAL session_replication_role = replica", *statements)

    def dump(self):
        """All that the store holds, as text."""
        tables = sa.inspect(self.app.store.engine).get_table_names()
        rows = [tuple(row) for table in sorted(tables) for row in self.sql(f"SELECT * FROM {table}")]
        chunks = [zstandard.decompress(data) for (data,) in self.sql("SELECT data FROM journal_chunks")]
        return "\n".join(map(repr, [*rows, *chunks]))

    @cached_property
    def url(self):
        """Starts the server."""
        server = WebServer(self.app, "127.0.0.1", 0)
        thread = threading.Thread(target=server.run)
        thread.start()
        self.callback(thread.join)
        self.callback(server.stop)
        return server.url

    def http(self, role=None, name=None):
        headers = {"Authorization": f"Bearer {self.app.tokens.add(name or f'the-{role}', role)}"} if role else {}
        return self.enter_context(httpx2.Client(base_url=self.url, headers=headers, trust_env=False, timeout=30))
