"""What attach and config check say of triggers and columns that the configuration hasn't allowed for."""

import pytest

from checkrein.errors import Refused
from tests.support.site import refused

SCHEMA = """
CREATE TABLE users (id {id}, name text, pin text);
CREATE TABLE audit (id {id}, name text, was text);
INSERT INTO users VALUES (1, 'Ada', 'tulip');
"""


def test_a_secret_that_a_trigger_copies_is_pointed_out_until_the_copy_is_secret(empty):
    empty.create(SCHEMA, ["users", "audit"], secret=["users.pin"])
    empty.trigger("log", "UPDATE", "users", "INSERT INTO audit (name, was) VALUES (OLD.name, OLD.pin)")
    for output in (empty.attach(), empty.site.cli("config", "check").output):
        assert "Triggers on users may copy a secret to audit.was, which" in output
    empty.configure(secret=["users.pin", "audit.was"])
    assert "Warning" not in empty.attach()
    empty.site.undo(empty.execute("UPDATE users SET name = 'Bo'"))
    with refused("not_allowed"):
        empty.query("SELECT was FROM audit")


@pytest.mark.full
def test_a_copy_of_the_whole_row_counts_unless_the_secret_is_taken_out(direct):
    direct.create(SCHEMA, ["users", "audit"], secret=["users.pin"])
    for body, place in (
        ("INSERT INTO audit (was) VALUES (to_jsonb(OLD))", "audit.was"),
        ("image := OLD::text; INSERT INTO audit (name, was) VALUES (OLD.name, image)", "audit.was"),
        ("INSERT INTO audit SELECT OLD.*", "audit"),
        ("INSERT INTO audit (was) VALUES (to_jsonb(OLD) - 'pin')", None),
    ):
        direct.run(f"""
            CREATE OR REPLACE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS
            $$ DECLARE image text; BEGIN {body}; RETURN NEW; END $$;
            CREATE OR REPLACE TRIGGER log AFTER UPDATE ON users FOR EACH ROW EXECUTE FUNCTION log()
        """)
        output = direct.site.cli("config", "check").output
        assert f"a secret to {place}, which" in output if place else "Warning" not in output


def test_a_trigger_that_writes_outside_the_list_is_pointed_out(empty):
    empty.create(SCHEMA, ["users"])
    empty.trigger("log", "UPDATE", "users", "INSERT INTO audit (name) VALUES (OLD.name)")
    assert "Warning: Triggers on users write to audit, which agents may not change" in empty.attach()


def test_a_column_that_a_migration_adds_beside_a_secret_is_said_to_be_closed(postgres):
    postgres.create(SCHEMA, ["users"], secret=["users.pin"])
    postgres.run("ALTER TABLE users ADD phone text")
    assert "can't read users.phone until you run" in postgres.site.cli("config", "check").output
    with refused("not_allowed", "users.phone until a person runs"):
        postgres.query("SELECT phone FROM users")
    with pytest.raises(Refused, match=r"table audit.*by \*\. See"):
        postgres.query("SELECT name FROM audit")
    postgres.attach()
    assert postgres.query("SELECT phone FROM users")["rows"] == [[None]]
