"""Writes a store of the present format, with every kind of change, and its targets as they then are.

Run it once for each format that is released, and never again for that format: python -m tests.released.make_store
"""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import tomli_w

from checkrein.app.backups import back_up
from checkrein.store.migrate import FORMAT
from tests.support import upstreams
from tests.support.github import GitHub
from tests.support.pulls import BLOCKING, NEW, OLD
from tests.support.repository import Repository
from tests.support.serving import serving
from tests.support.site import ADMIN, Site, alert, refused
from tests.support.workspaces import Project

HERE = Path(__file__).parent
SECRET = "postgresql://app:not-a-real-password@db/app"
DRAFT = "Unsaved"
SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, api_key TEXT, photo BLOB, score REAL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customers ON DELETE CASCADE);
INSERT INTO customers VALUES (1, 'Ünï', 'key-one', x'00ff', 0.1), (2, 'Two', 'key-two', NULL, NULL);
INSERT INTO orders VALUES (1, 1), (2, 2);
"""


@contextmanager
def installation(folder, store_url):
    """Around the files in `folder`, with a forge that has the reviews of its forge.json."""
    with tempfile.TemporaryDirectory() as scratch:
        repository = Repository(Path(scratch, "code"))
        base = repository.commit({"app.py": OLD})
        repository.commit({"app.py": NEW})
        forge = GitHub(repository, base)
        if (folder / "forge.json").exists():
            forge.reviews, forge.comments = json.loads((folder / "forge.json").read_text())
        with serving(forge.answer) as address, Site(store_url, folder) as site:
            ours = {"url": "https://github.example", "api_url": f"{address}/api/v3", "token": "token-of-bot"}
            config = {
                "changes": {"undo_window_days": 36500},
                "policy": [{"agent": "careful", "decision": "ask"}],
                "databases": {
                    "shop": {
                        "url": "sqlite:///shop.db",
                        "tables": ["customers", "orders"],
                        "secret": ["customers.api_key"],
                    }
                },
                "upstreams": {"notes": upstreams.notes(site)},
                "forges": {"ours": ours | {"repositories": "*"}},
            }
            site.configure(tomli_w.dumps(config))
            yield site, forge


def play(site, forge):
    site.edit("create_mute_rule", server_name="pruned")
    site.app.retention.prune(ADMIN.actor, datetime.now(UTC))
    kept = site.edit("create_mute_rule", server_name="kept", reason=SECRET)["mute_rule"]["id"]
    site.call("update_mute_rule", id=kept, enabled=False)
    site.app.rotate_key(ADMIN)
    site.call("delete_mute_rule", id=kept)
    site.create_mute()
    site.create_mute()
    site.send_alerts(alert())
    site.undo(rule := site.create_rule())
    site.redo(rule)
    site.approve(site.set_override(70, agent="careful"))
    site.app.approvals.deny(ADMIN, site.set_override(71, agent="careful")["change_id"], "No.")
    site.undo(erased := site.create_mute(server_name="erased", run="apart"))
    site.app.upkeep.erase(ADMIN, erased["change_id"])
    with refused("too_broad"):
        site.call("create_mute_rule")
    for sql in (
        "DELETE FROM customers WHERE id = 1",
        "UPDATE customers SET score = 2.5",
        "INSERT INTO orders VALUES (3, 2)",
        f"UPDATE customers SET name = '{SECRET} {'long enough for chunks ' * 720}'",
    ):
        site.call("execute_sql", database="shop", sql=sql)
    undo_in_part(site)
    agent = upstreams.Agent(site)
    for text in ("First.", "Second."):
        agent.change("notes_put", name="todo", text=text)
    pull = {"pull_request": "https://github.example/author/shop/pull/1", "commit": forge.head}
    site.call("submit_review", findings=[BLOCKING], **pull)
    site.app.switch.set(ADMIN, enabled=False, agent="careful")
    folder, config = site.locations.config.parent, site.locations.config.read_text()
    Project(site, folder / "project", f"printf {DRAFT} > draft.txt", config).run("rm draft.txt")


def undo_in_part(site):
    statements = ["INSERT INTO customers (id) VALUES (7)", "INSERT INTO customers (id) VALUES (8)"]
    change = site.call("execute_sql", database="shop", statements=statements)
    with closing(sqlite3.connect(site.locations.config.parent / "shop.db", isolation_level=None)) as shop:
        shop.execute("UPDATE customers SET score = 1 WHERE id = 8")
        assert site.undo(change, skip_conflicts=True)["status"] == "partly_undone"
        shop.execute("UPDATE customers SET score = NULL WHERE id = 8")


def main():
    out = HERE / f"format-{FORMAT}"
    if out.exists():
        sys.exit(f"{out} exists, and a released store is never written again.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with closing(sqlite3.connect(folder / "shop.db")) as shop:
            shop.executescript(SHOP)
        with installation(folder, f"sqlite:///{folder / 'store.db'}") as (site, forge):
            site.cli("databases", "attach", "shop")
            play(site, forge)
            shutil.copytree(folder / "notes", out / "notes", ignore=shutil.ignore_patterns("*.log"))
            back_up(site.app.store, out / "store.db")
            (out / "forge.json").write_text(json.dumps([forge.reviews, forge.comments], indent=2) + "\n")
            (out / "export.jsonl").write_text(site.cli("export").stdout)
        for file in ("key", "shop.db"):
            shutil.copyfile(folder / file, out / file)


if __name__ == "__main__":
    main()
