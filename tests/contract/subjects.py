"""Each target, as the suite that they all pass sees it. A subject looks at its target without the gate where it can."""

import json
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

import tomli_w

from checkrein.errors import Refused
from checkrein.targets.forges.github import GitHub
from tests.support import upstreams
from tests.support.pulls import ADVISORY, BLOCKING, NEW, OLD, OnGitHub
from tests.support.repository import Repository
from tests.support.shops import SCHEMA, TABLES, PostgresShop, SQLiteShop

EXAMPLE = Path(__file__).parents[2] / "examples" / "flag_files"


class Subject(ABC):
    def __init__(self, site, monkeypatch):
        self.site, self.monkeypatch = site, monkeypatch

    @abstractmethod
    def set_up(self, policy):
        """Make the target, and configure the site with it and this TOML."""

    @abstractmethod
    def write(self, step):
        """The tool and arguments of a change that can be undone. Step 1 follows step 0."""

    @abstractmethod
    def bad_write(self):
        """The tool and arguments of a malformed call."""

    @abstractmethod
    def state(self):
        """What the target holds, without bookkeeping."""

    @abstractmethod
    def meddle(self):
        """Someone else edits what step 0 touches."""

    def outdate(self):
        """Make a held step 0 differ from its preview."""
        self.meddle()

    def send(self, tool, arguments):
        """The gate's answer. A refusal is raised."""
        return self.site.call(tool, **arguments)

    def change(self, step=0):
        return self.send(*self.write(step))


class AlertSettings(Subject):
    def set_up(self, policy):
        self.site.configure(policy)
        self.site.edit("set_alert_threshold_override", **self._override(60))

    def write(self, step):
        return "set_alert_threshold_override", self._override(70 + step)

    def bad_write(self):
        return "set_alert_threshold_override", self._override("high")

    def state(self):
        return self.site.overrides()

    def meddle(self):
        self.site.edit("set_alert_threshold_override", **self._override(99))

    def _override(self, value):
        return {"key": "cpu", "server": "db1", "value": value}


class Rows(Subject):
    def new_shop(self):
        return SQLiteShop(self.site)

    def set_up(self, policy):
        self.shop = self.new_shop()
        self.shop.create(SCHEMA, TABLES, more=policy)

    def write(self, step):
        return "execute_sql", {"database": "shop", "sql": f"UPDATE orders SET total = {70 + step} WHERE id < 3"}

    def bad_write(self):
        return "execute_sql", {"database": "shop", "sql": 7}

    def state(self):
        return self.shop.dump()

    def meddle(self):
        self.shop.run("UPDATE orders SET total = 99 WHERE id = 2")


class PostgreSQLRows(Rows):
    def __init__(self, site, server):
        super().__init__(site, None)
        self._server = server

    def new_shop(self):
        return PostgresShop(self.site, self._server)


class UpstreamNotes(Subject):
    def set_up(self, policy):
        self.site.configure(policy + tomli_w.dumps({"upstreams": {"n": upstreams.notes(self.site)}}))
        self.note = self.site.folder / "notes" / "plan.note"
        self.note.write_text("At first.")
        self.agent = upstreams.Agent(self.site)

    def write(self, step):
        return "n_put", {"name": "plan", "text": f"Step {step}."}

    def bad_write(self):
        return "n_put", {"name": "plan", "text": 7}

    def state(self):
        return self.note.read_text()

    def meddle(self):
        self.note.write_text("In my own words.")

    def send(self, tool, arguments):
        """An upstream's tools are reached only over MCP, and its own answers pass unchanged."""
        result = self.agent.call(tool, **arguments)
        if not result.is_error:
            return {"status": "done", "change_id": self.site.changes(limit=1)[0]["id"]}
        answer = upstreams.data(result)
        if answer["status"] != "held":
            raise Refused(answer["code"], answer["message"])
        return answer


class Reviews(Subject):
    def set_up(self, policy):
        self.monkeypatch.setattr(GitHub, "write_gap", 0)
        base = Repository(self.site.folder / "shop")
        base.commit({"app.py": OLD})
        checkout = Repository(self.site.folder / "checkout", clone=base)
        checkout.commit({"app.py": NEW})
        self.pull = self.site.enter_context(OnGitHub(self.site, checkout, self.monkeypatch))
        self.pull.open()
        self.pull.act_as("bot")
        self.pull.offer_to_agents(policy)
        self.about = {"pull_request": self.pull.url, "commit": checkout.head}

    def write(self, step):
        return "submit_review", self.about | {"findings": [[BLOCKING, ADVISORY | {"severity": "blocking"}][step]]}

    def bad_write(self):
        return "submit_review", self.about | {"findings": "None."}

    def state(self):
        return len(self.pull.live_reviews()), [comment[1:] for comment in self.pull.comments()], self.pull.blocks()

    def meddle(self):
        self.pull.edit(self.pull.comments()[0], "In my own words.")

    def outdate(self):
        """The same review arrives from elsewhere."""
        self.site.configure(self.site.locations.config.read_text().replace('"ask"', '"allow"'))
        self.change()


class FlagFiles(Subject):
    def set_up(self, policy):
        self.monkeypatch.syspath_prepend(EXAMPLE)
        self.flags = shutil.copytree(EXAMPLE / "flags", self.site.folder / "flags")
        self.site.configure(policy + (EXAMPLE / "checkrein.toml").read_text())

    def write(self, step):
        return "set_flag", {"name": "new-checkout", "enabled": True, "percent": 70 + step}

    def bad_write(self):
        return "set_flag", {"name": "../new-checkout", "enabled": True, "percent": 70}

    def state(self):
        return {path.name: json.loads(path.read_text()) for path in self.flags.iterdir()}

    def meddle(self):
        (self.flags / "new-checkout.json").write_text('{"enabled": true, "percent": 99}')


SUBJECTS = [AlertSettings, Rows, UpstreamNotes, Reviews, FlagFiles]
