"""Each kind of target as numbered cells, with a history of their values that Checkrein has no part in.

A cell starts at NOTHING. `call` is the tool call that makes a write, `edit` is someone else writing one, and
`histories` gives each cell's later values, one for each write that reached it.
"""

import json
import random
import re
import sqlite3
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from functools import cache

import psycopg

from tests.faults import upstream
from tests.faults.upstream import NOTHING
from tests.faults.writes import CELLS, DAMAGED, GUARDED, LONG_BYTES, TWIN_OFFSET
from tests.support.gitea import REPOSITORY
from tests.support.github import GitHub
from tests.support.github_discussion import is_write
from tests.support.pulls import ADVISORY
from tests.support.serving import serving
from tests.support.upstreams import NOTES_RECIPE

TARGETS = ("settings", "sqlite", "postgresql", "upstream", "reviews", "workspace")
WITH_TWINS = ("sqlite", "postgresql", "workspace")
"""One call can change several of their records."""
COMPARED_BEFOREHAND = ("upstream", "reviews", "workspace")
"""These can't compare and write in one step, so only Checkrein's own lock keeps a write from coming in between."""
EVIDENCE = {"evidence": "It was noisy."}
POLICY = [
    {"tool": "set_alert_*", "arguments": {"server": str(GUARDED)}, "decision": "deny"},
    {"tool": "execute_sql", "records": {"id": str(GUARDED)}, "decision": "deny"},
    {"tool": "execute_sql", "arguments": {"sql": "DELETE *"}, "decision": "deny"},
    {"tool": "notes_put", "arguments": {"name": str(GUARDED)}, "decision": "deny"},
    {"tool": "submit_review", "arguments": {"pull_request": f"*/cell-{GUARDED}/*"}, "decision": "deny"},
]
_GUARDED_STATEMENTS = (
    ["UPDATE cells SET value = {value} WHERE id = {cell}"],
    ['update "cells" set value = {value} where id - 1 = {cell} - 1'],
    ["UPDATE cells SET value = value WHERE id = 0", "UPDATE cells SET value = {value} WHERE id IN (SELECT {cell})"],
    ["/* It tidies up. */ DELETE FROM cells WHERE id = {cell} - 1 AND value <> {value}"],
    ["WITH old AS (SELECT {value}) DELETE FROM cells WHERE id = {cell} - 1"],
    ["UPDATE cells SET value = {value} WHERE id < 0", "\n delete\tFROM cells WHERE id = {cell} - 1"],
)


class Settings:
    """Thresholds. People edit them through the API."""

    def __init__(self, site):
        self._site, is_sqlite = site, site.app.store.engine.name == "sqlite"
        site.sql(f"CREATE TABLE audit (id {'INTEGER' if is_sqlite else 'serial'} PRIMARY KEY, image text, way text)")
        for way, row in (("INSERT", "NEW"), ("UPDATE", "NEW"), ("DELETE", "OLD")):
            note = f"INSERT INTO audit (image, way) VALUES ({row}.image, '{way}')"
            trigger = f"CREATE TRIGGER audit_{way} AFTER {way} ON alert_settings FOR EACH ROW"
            if is_sqlite:
                site.sql(f"{trigger} BEGIN {note}; END")
            else:
                function = f"audit_{way}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {note}; RETURN NULL; END $$"
                site.sql(f"CREATE FUNCTION {function}", f"{trigger} EXECUTE FUNCTION audit_{way}()")

    def call(self, write):
        server = ("{}", " {} ")[write.spelling % 2].format(write.cell)
        return "set_alert_threshold_override", {"key": "cpu", "server": server, "value": write.value} | EVIDENCE

    def histories(self):
        found = defaultdict(list)
        with self._site.app.store.read() as transaction:
            for text, way in transaction.connection.exec_driver_sql("SELECT image, way FROM audit ORDER BY id"):
                image = json.loads(text)
                found[int(image["server"])].append(NOTHING if way == "DELETE" else int(image["value"]))
        return found


class Rows:
    """A trigger adds each value to the row's trail. Some come with a long text, which the journal stores in chunks."""

    def __init__(self, shop):
        self._shop = shop
        rows = ", ".join(f"({cell}, {NOTHING}, '', '')" for cell in range(2 * CELLS))
        shop.run("CREATE TABLE cells (id integer PRIMARY KEY, value integer, body text, trail text)")
        shop.run(f"INSERT INTO cells VALUES {rows}")
        extend = "UPDATE cells SET trail = OLD.trail || ' ' || NEW.value WHERE id = NEW.id"
        shop.trigger("extend_trail", "UPDATE OF value", "cells", extend)
        shop.tables = ["cells"]
        shop.configure()
        shop.attach()
        self.config = shop.urls | {"tables": shop.tables, "ignore": ["cells.trail"], "lock_seconds": 10}
        if shop.engine == "sqlite":
            self.config["url"] = f"sqlite:///{shop.path}"

    def call(self, write):
        statements = [_update(cell, value) for cell, value in write.values.items()]
        if write.cell == GUARDED:
            spelling = _GUARDED_STATEMENTS[write.spelling % len(_GUARDED_STATEMENTS)]
            statements = [sql.format(cell=GUARDED, value=write.value) for sql in spelling]
        sent = {"statements": statements} if statements[1:] else {"sql": statements[0]}
        return "execute_sql", {"database": self._shop.engine} | sent | EVIDENCE

    def edit(self, cell, value):
        with suppress(sqlite3.OperationalError, psycopg.OperationalError):
            self._shop.run(_update(cell, value))

    def histories(self):
        rows = self._shop.rows("SELECT id, value, body, trail FROM cells WHERE trail <> ''")
        return {
            cell: [*map(int, trail.split()), *[DAMAGED] * (body != _body_of(value))]
            for cell, value, body, trail in rows
        }


def _update(cell, value):
    return f"UPDATE cells SET value = {value}, body = '{_body_of(value)}' WHERE id = {cell}"


def _body_of(value):
    return random.Random(value).randbytes(LONG_BYTES).hex() if value > TWIN_OFFSET else ""


class Notes:
    def __init__(self, folder):
        folder.mkdir()
        self._folder = folder

    def config_for(self, server):
        command = [sys.executable, "-IS", upstream.__file__, str(self._folder), str(server.upstream_pid_file)]
        return {"command": command, "recipes": str(NOTES_RECIPE)}

    def call(self, write):
        return "notes_put", {"name": str(write.cell), "text": str(write.value)}

    def edit(self, cell, value):
        with suppress(OSError):
            upstream.write(self._folder, cell, value)

    def histories(self):
        return {int(path.stem): upstream.history(self._folder, path.stem) for path in self._folder.iterdir()}


class Reviews:
    """A cell is a pull request, and its value is in the one comment of its one review."""

    def __init__(self, stack, repository):
        repository.git = cache(repository.git)
        self._commit, base = repository.head, repository.git("rev-parse", "HEAD~").strip()
        self._pulls = defaultdict(lambda: GitHub(repository, base))
        self._histories, self._turn = defaultdict(list), threading.Lock()
        self.hang_up = None
        """On the next write, `before` or `after` it is applied."""
        self._origin = stack.enter_context(serving(self._answer))
        self.config = {"url": self._origin, "repositories": "author/*", "token": "token-of-maintainer"}

    def call(self, write):
        about = {"pull_request": f"{self._origin}/author/cell-{write.cell}/pull/1", "commit": self._commit}
        finding = ADVISORY | {"message": f"It leaks handle-{write.value}."}
        return "submit_review", about | {"findings": [finding]} | EVIDENCE

    def edit(self, cell, value):
        with self._turn:
            for comment in self._pulls[cell].comments:
                comment["body"] = re.sub(r"handle-\d+", f"handle-{value}", comment["body"])
                self._histories[cell].append(value)

    def histories(self):
        with self._turn:
            return {cell: list(values) for cell, values in self._histories.items()}

    def _answer(self, asked):
        named = re.search(r"author/cell-(\d+)", asked.path)
        if len(asked.content) < int(asked.headers.get("content-length", 0)):
            return None  # Its sender was killed.
        with self._turn:
            cell, hang_up = named and int(named[1]), None
            if is_write(asked):
                hang_up, self.hang_up = self.hang_up, None
            if hang_up == "before":
                return None
            pull = self._pulls[cell]
            pull.page_size, standing = 100, _standing(pull)
            path = asked.path.replace(named[0], REPOSITORY) if named else asked.path
            status, body, *_ = pull.answer(asked._replace(path=path))
            if _standing(pull) > standing:
                self._histories[cell].append(int(re.search(r"handle-(\d+)", asked.content.decode())[1]))
            elif _standing(pull) < standing:
                self._histories[cell].append(NOTHING)
            return None if hang_up else (status, body if isinstance(body, bytes) else json.dumps(body).encode())


def _standing(pull):
    """A review stands until both its text and its comments have gone."""
    commented = {comment["pull_request_review_id"] for comment in pull.comments}
    return sum("was withdrawn" not in review["body"] or review["id"] in commented for review in pull.reviews)
