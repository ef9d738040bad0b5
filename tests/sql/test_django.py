"""Django's own schema, migrated by Django while it is attached."""

import subprocess
import sys

import pytest
import sqlalchemy as sa

from tests.support.site import refused

pytestmark = pytest.mark.full

MIGRATE = """
import django, sys
from django.conf import settings
from django.core.management import call_command
from django.db import connection, models

apps = [f"django.contrib.{{name}}" for name in ("contenttypes", "auth", "sessions", "sites", "flatpages")]
settings.configure(DATABASES={{"default": {database!r}}}, INSTALLED_APPS=apps)
django.setup()
if sys.argv[1] == "old":
    call_command("migrate", "auth", "0004", verbosity=0)
else:
    call_command("migrate", verbosity=0)
    from django.contrib.auth.models import User

    plan = models.CharField(max_length=9, default="free")
    plan.contribute_to_class(User, "plan")
    with connection.schema_editor() as editor:
        editor.add_field(User, plan)
    User.objects.create(id=1, username="carol")
"""
USERS = """
INSERT INTO auth_user (id, username, password, is_superuser, is_staff, is_active, first_name, last_name, email,
                       last_login, date_joined)
VALUES (101, 'ann', 'tulip-one', false, false, true, '', '', '', '2020-01-01', '2020-01-01'),
       (102, 'ann2', 'tulip-two', false, false, true, '', '', 'ann@example.com', '2020-01-01', '2020-01-01');
INSERT INTO auth_group (id, name) VALUES (1, 'editors');
INSERT INTO auth_user_groups (id, user_id, group_id) VALUES (1, 102, 1);
"""
SETTINGS = {"secret": ["auth_user.password"], "ignore": ["auth_user.last_login"]}


def migrate(shop, how_far):
    if shop.engine == "sqlite":
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(shop.path)}
    else:
        url = sa.make_url(shop.owner_url)
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": url.database, "USER": url.username}
        database |= {"HOST": url.host, "PORT": url.port}
    subprocess.run([sys.executable, "-c", MIGRATE.format(database=database), how_far], check=True)


def test_a_merge_of_two_accounts_is_undone_after_real_migrations(empty):
    migrate(empty, "old")
    empty.create(USERS, ["*", "!django_migrations", "!django_session"], **SETTINGS)
    statements = [
        "DELETE FROM auth_user WHERE id = 102",
        "UPDATE auth_user_groups SET user_id = 101 WHERE user_id = 102",
        "UPDATE auth_user SET email = 'ann@example.com' WHERE id = 101",
    ]
    answer = empty.site.call("execute_sql", database="shop", statements=statements)

    migrate(empty, "new")
    empty.run("UPDATE auth_user SET last_login = '2021-01-01' WHERE id = 101")
    assert "django_flatpage" in empty.site.cli("config", "check").output
    with refused("schema_changed", "--value auth_user.plan=VALUE"):
        empty.site.undo(answer)
    empty.site.undo(answer, values={"auth_user.plan": "trial"})
    assert empty.rows("SELECT username, password, email, plan FROM auth_user WHERE id > 1 ORDER BY id") == [
        ("ann", "tulip-one", "", "free"),
        ("ann2", "tulip-two", "ann@example.com", "trial"),
    ]
    assert empty.rows("SELECT user_id FROM auth_user_groups") == [(102,)]
    empty.attach()
    empty.round_trip("UPDATE auth_user SET plan = 'paid'")
