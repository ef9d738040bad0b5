"""Where PostgreSQL really runs: behind poolers, under other owners, and restored from dumps."""

import psycopg
import pytest

from tests.support import pgbouncer
from tests.support.shops import SCHEMA, SETTINGS, TABLES, PostgresShop
from tests.support.site import refused

pytestmark = pytest.mark.full

NOTES = "CREATE TABLE notes (id integer PRIMARY KEY, n integer); INSERT INTO notes VALUES (1, 0), (2, 0)"


def behind(shop, mode, **settings):
    pooler = shop.site.enter_context(pgbouncer.running(shop.server, mode=mode, auth_user="postgres", **settings))
    shop.urls = {name: pooler.url(url) for name, url in shop.urls.items()}


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_writes_follow_each_other_on_a_poolers_one_connection(direct, mode):
    behind(direct, mode, default_pool_size=1)
    direct.create(NOTES, ["notes"], max_rows=2)
    for _ in range(4):
        assert direct.execute("UPDATE notes SET n = n + 1")["row_count"] == 2
    assert direct.site.rewind()["undone"] == 4


def test_nothing_that_a_statement_sets_or_locks_stays_on_a_poolers_connection(direct):
    behind(direct, "transaction", default_pool_size=1)
    direct.create(NOTES, ["notes"], lock_seconds=0.1, statement_seconds=2)
    direct.execute(
        "UPDATE notes SET n = 1 WHERE pg_try_advisory_lock(7) AND set_config('work_mem', '77kB', false) > ''"
    )
    with psycopg.connect(direct.urls["url"]) as login:
        left = "SELECT current_setting('work_mem'), current_setting('checkrein.most_writes'), count(*)"
        assert login.execute(f"{left} FROM pg_prepared_statements").fetchall() == [("4MB", "", 0)]
    assert direct.rows("SELECT pg_try_advisory_lock(7)") == [(True,)]
    # The watchdog wants a connection of its own, and the pool has none.
    assert direct.execute("UPDATE notes SET n = 2 WHERE id = 1 AND pg_sleep(0.4) IS NOT NULL")["status"] == "done"


def test_a_poolers_login_may_carry_a_project(direct):
    roles = {"url": f"{direct.name}_writer", "read_url": f"{direct.name}_reader"}
    aliases = [
        f"{role} = host=127.0.0.1 port={direct.server.port} dbname={direct.name} user={role}" for role in roles.values()
    ]
    with pgbouncer.running(direct.server, users=[f"{role}.abcd" for role in roles.values()], aliases=aliases) as pooler:
        direct.urls = {name: pooler.url(direct.server.url(role, f"{role}.abcd")) for name, role in roles.items()}
        direct.create(NOTES, ["notes"])
        direct.round_trip("DELETE FROM notes")
        assert direct.query("SELECT count(*) FROM notes")["rows"] == [[2]]


def test_attach_says_so_when_its_grants_would_do_nothing(direct):
    direct.server.execute(f"CREATE SCHEMA app; GRANT USAGE, CREATE ON SCHEMA app TO {direct.name}", direct.name)
    direct.run("CREATE TABLE app.notes (id integer PRIMARY KEY)")
    direct.tables = ["app.notes"]
    direct.configure()
    before = direct.definition()
    assert 'GRANT USAGE ON SCHEMA "app" TO' in direct.attach(status=1)
    assert direct.definition() == before
    roles = f"{direct.name}_writer, {direct.name}_reader"
    direct.run("".join(f"CREATE ROLE {role} LOGIN;" for role in roles.split(", ")))
    direct.server.execute(f"GRANT USAGE ON SCHEMA app TO {roles}", direct.name)
    assert "Writable: app.notes" in direct.attach()
    direct.round_trip("INSERT INTO app.notes VALUES (1)")


@pytest.mark.parametrize("setting", ["url", "read_url"])
def test_attach_tries_both_logins(direct, setting):
    role = f"{direct.name}_{'writer' if setting == 'url' else 'reader'}"
    direct.run(f"{NOTES}; CREATE ROLE {role} LOGIN CONNECTION LIMIT 0")
    direct.tables = ["notes"]
    direct.configure()
    assert f"the login in {setting} doesn't work" in direct.attach(status=4)


def test_a_server_that_takes_no_hashed_password_gets_a_plain_one(direct, monkeypatch):
    execute = psycopg.Connection.execute

    def like_neon(connection, query, *arguments, **options):
        if "SCRAM-SHA-256" in query:
            query = "DO $$ BEGIN RAISE 'Neon only supports being given plaintext passwords'; END $$"
        return execute(connection, query, *arguments, **options)

    monkeypatch.setattr(psycopg.Connection, "execute", like_neon)
    assert "swordfish" not in direct.create(NOTES, ["notes"])
    direct.round_trip("DELETE FROM notes")


def test_the_application_can_write_whatever_became_of_our_roles_grants_and_schema(postgres):
    postgres.create(NOTES, ["notes"])
    copy = PostgresShop(postgres.site, postgres.server)
    postgres.server.copy(postgres.owner_url, copy.owner_url, "--no-owner", "--no-privileges")
    for damage in (
        f"REVOKE ALL ON ALL FUNCTIONS IN SCHEMA checkrein FROM PUBLIC, {copy.name}",
        f"REVOKE ALL ON SCHEMA checkrein FROM PUBLIC, {copy.name}",
        "DROP TABLE checkrein.captured, checkrein.receipts",
        "DROP SCHEMA checkrein CASCADE",
    ):
        postgres.server.execute(damage, copy.name)
        copy.run("UPDATE notes SET n = n + 1; INSERT INTO notes VALUES (3, 0); DELETE FROM notes WHERE id = 3")
    assert copy.rows("SELECT sum(n) FROM notes") == [(8,)]


@pytest.mark.parametrize("first", ["original", "copy"])
def test_detaching_one_of_two_copies_in_a_cluster_leaves_the_other_working(direct, first):
    direct.run(f"REVOKE CONNECT ON DATABASE {direct.name} FROM PUBLIC")
    direct.create(SCHEMA, TABLES, **SETTINGS)
    copy = f"{direct.name}_copy"
    direct.server.execute(f"CREATE DATABASE {copy} TEMPLATE {direct.name} OWNER {direct.name}")
    direct.site.callback(direct.server.execute, f"DROP DATABASE {copy} WITH (FORCE)")
    urls = dict(direct.urls, owner=direct.owner_url)

    def use(database):
        direct.urls = {name: f"{url.rpartition('/')[0]}/{database}" for name, url in urls.items()}
        direct.owner_url = direct.urls.pop("owner")
        direct.owner_options = ("--owner-url", direct.owner_url)
        direct.configure(**SETTINGS)

    one, other = (copy, direct.name) if first == "copy" else (direct.name, copy)
    use(one)
    assert "still used elsewhere" in direct.detach()
    with refused("unavailable"):
        direct.execute("DELETE FROM items")
    use(other)
    direct.round_trip("DELETE FROM items")
    assert "Kept" not in direct.detach()


def test_a_virtual_generated_column_is_recorded_with_its_value(pooled):
    script = """
        CREATE TABLE t (id integer PRIMARY KEY, n integer, pin text, twice integer GENERATED ALWAYS AS (n * 2),
                        hint text GENERATED ALWAYS AS (left(pin, 5)));
        INSERT INTO t VALUES (1, 1, 'tulip-one')
    """
    pooled.create(script, ["t"], secret=["t.pin"])
    for sql in ("UPDATE t SET n = 5", "DELETE FROM t", "INSERT INTO t VALUES (2, 5)"):
        answer = pooled.round_trip(sql)
        assert "tulip" not in str(answer) + pooled.site.dump()
    assert answer["records"][0]["after"]["twice"] == 10
    assert pooled.site.show(pooled.execute("UPDATE t SET n = 6"))["records"][0]["changed_since"] == []
    with refused("not_allowed"):
        pooled.query("SELECT hint FROM t")
