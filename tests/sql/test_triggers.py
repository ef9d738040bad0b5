"""Undo beside the application's own triggers: it works, or is known beforehand not to."""

import pytest

from checkrein.targets.sql.analysis.triggers import read_trigger
from checkrein.targets.sql.lexing import POSTGRESQL, SQLITE
from tests.support.site import refused

SCHEMA = """
CREATE TABLE posts (id {id}, title text, body text, replies integer DEFAULT 0, updated_at text);
CREATE TABLE replies (id {id}, post integer REFERENCES posts, body text);
CREATE TABLE audit (id {id}, note text);
INSERT INTO posts VALUES (1, 'a', 'x', 0, 'mon'), (2, 'b', 'y', 0, 'mon');
"""
CLOCKS = {"sqlite": "strftime('%Y-%m-%d %H:%M:%f', 'now')", "postgresql": "now()"}


@pytest.fixture
def blog(empty):
    empty.create(SCHEMA, ["posts", "replies", "audit"])
    return empty


def stamp(blog, column="updated_at", value=None):
    """As each engine's users write it."""
    value = value or CLOCKS[blog.engine]
    if blog.engine == "sqlite":
        return blog.trigger("stamp", "UPDATE", "posts", f"UPDATE posts SET {column} = {value} WHERE id = NEW.id")
    return blog.run(f"""
        CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.{column} = {value}; RETURN NEW; END $$;
        CREATE TRIGGER stamp BEFORE UPDATE ON posts FOR EACH ROW EXECUTE FUNCTION stamp()
    """)


def titles(blog):
    return [title for (title,) in blog.rows("SELECT title FROM posts ORDER BY id")]


@pytest.mark.parametrize(("column", "value"), [("updated_at", None), ("replies", "NEW.replies + 1")])
def test_a_stamped_column_is_reported_and_is_no_conflict_for_the_next_undo(blog, column, value):
    stamp(blog, column, value)
    first, second = (blog.execute(f"UPDATE posts SET title = title || '{mark}'") for mark in "12")
    assert (first["status"], second["status"]) == ("done", "done")
    assert blog.site.undo(second)["message"] == f"The database stamped posts.{column} afresh."
    blog.site.undo(first)
    assert titles(blog) == ["a", "b"]
    for answer in (first, second):
        blog.site.redo(answer)
    assert titles(blog) == ["a12", "b12"]
    assert (blog.site.rewind()["undone"], titles(blog)) == (2, ["a", "b"])


def test_a_version_is_no_conflict_for_the_undo_of_its_rows_insert(blog):
    stamp(blog, "replies", "OLD.replies + 1")
    blog.execute("INSERT INTO posts (id) VALUES (3)")
    blog.execute("UPDATE posts SET title = 'z' WHERE id = 3")
    rewound = blog.site.rewind()
    assert (rewound["undone"], titles(blog)) == (2, ["a", "b"])
    assert [step.get("message") for step in rewound["changes"]] == ["The database stamped posts.replies afresh.", None]


@pytest.mark.parametrize(
    ("assignment", "stamps"),
    [
        ("at = strftime('%Y-%m-%d %H:%M:%f') WHERE id = NEW.id", {"at"}),
        ("at = unixepoch('subsec') WHERE id = NEW.id", {"at"}),
        ("at = strftime('%Y', NEW.born) WHERE id = NEW.id", set()),
        ("n = n + 1 WHERE id = OLD.id", {"n"}),
        ("n = n + 1 WHERE id = NEW.parent", set()),
        ("n = NEW.m + 1 WHERE id = NEW.id", set()),
    ],
)
def test_what_counts_as_a_stamp_on_sqlite(assignment, stamps):
    definition = f"CREATE TRIGGER fill AFTER UPDATE ON t BEGIN UPDATE t SET {assignment}; END"
    assert read_trigger(SQLITE, "t", definition).stamps == stamps


def test_a_stamp_hides_no_real_edit_and_does_not_stop_a_merge(blog):
    stamp(blog)
    answer = blog.execute(f"UPDATE posts SET title = 'z', updated_at = {CLOCKS[blog.engine]}")
    blog.run("UPDATE posts SET body = 'mine' WHERE id = 1")
    with blog.untouched("changed_since", "changed body of", "a merge would work"):
        blog.site.undo(answer)
    blog.site.undo(answer, merge=True)
    assert blog.rows("SELECT title, body FROM posts ORDER BY id") == [("a", "mine"), ("b", "y")]


def test_a_stamp_that_is_newer_than_the_change_needs_no_configuration_either(blog):
    answer = blog.execute("UPDATE posts SET title = 'z'")
    stamp(blog)
    assert "stamped posts.updated_at" in blog.site.undo(answer)["message"]


def test_the_extension_moddatetime_is_a_stamp(postgres):
    postgres.server.execute("CREATE EXTENSION moddatetime", postgres.name)
    script = """
        CREATE TABLE t (id integer PRIMARY KEY, n integer, at timestamptz);
        CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION moddatetime(at)
    """
    postgres.create(script, ["t"])
    postgres.execute("INSERT INTO t VALUES (1, 1)")
    postgres.execute("UPDATE t SET n = 2")
    assert (postgres.site.rewind()["undone"], postgres.rows("TABLE t")) == (2, [])


@pytest.mark.parametrize(
    ("body", "stamps"),
    [
        ("NEW.at := now()", {"at"}),
        ("IF NEW IS DISTINCT FROM OLD THEN NEW.at := now(); END IF", {"at"}),
        ("IF NEW.at IS NULL OR NEW.at = OLD.at THEN NEW.at := now(); END IF", {"at"}),
        ("IF (TG_OP = 'INSERT') THEN NEW.made := now(); END IF; NEW.at := now()", {"at"}),
        ("IF TG_OP = 'INSERT' THEN NEW.made := now(); ELSE NEW.at := now(); END IF", {"at"}),
        ("NEW.token := coalesce(NEW.token, gen_random_uuid()); NEW.at := now()", {"at"}),
        ("NEW.n := coalesce(OLD.n, 0) + 1; NEW.m := NEW.n + 1", {"n"}),
        ("IF NEW.token IS NULL THEN NEW.token := gen_random_uuid(); END IF", set()),
        ("IF NEW.live AND NOT OLD.live THEN NEW.at := now(); END IF", set()),
        ("IF NEW.paid IS NOT NULL AND OLD.paid IS NULL THEN NEW.at := now(); END IF", set()),
    ],
)
def test_a_column_that_a_trigger_fills_only_once_is_no_stamp(body, stamps):
    definition = "CREATE TRIGGER fill BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION fill()"
    assert read_trigger(POSTGRESQL, "t", definition, f"BEGIN {body}; RETURN NEW; END").stamps == stamps


def test_a_deleted_row_comes_back_with_the_time_at_which_it_was_made(postgres):
    script = """
        CREATE TABLE t (id integer PRIMARY KEY, made timestamptz, at timestamptz);
        INSERT INTO t VALUES (1, '2020-06-01', '2020-06-01');
        CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP = 'INSERT' THEN NEW.made := now(); END IF; NEW.at := now(); RETURN NEW;
        END $$;
        CREATE TRIGGER fill BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION fill()
    """
    postgres.create(script, ["t"])
    assert postgres.site.undo(postgres.execute("DELETE FROM t"))["message"] == "The database stamped t.at afresh."
    assert postgres.rows("SELECT made = '2020-06-01' FROM t") == [(True,)]


def test_a_row_that_an_agent_adds_through_a_function_is_no_audit_trail(postgres):
    function = "CREATE FUNCTION publish() RETURNS int LANGUAGE sql AS 'INSERT INTO posts DEFAULT VALUES RETURNING id'"
    postgres.create(SCHEMA + function, ["posts"])
    stamp(postgres)
    postgres.round_trip("WITH made AS (SELECT publish()) SELECT * FROM made")


@pytest.mark.parametrize("when", ["NEW.title = 'closed'", "NEW.updated_at IS NULL"])
def test_a_time_that_a_trigger_sets_only_for_some_value_is_data(blog, when):
    body = f"UPDATE posts SET updated_at = {CLOCKS[blog.engine]} WHERE id = NEW.id"
    blog.trigger("closed", "UPDATE", "posts", body, when=when)
    answer = blog.execute("INSERT INTO posts (id) VALUES (3)")
    blog.run("UPDATE posts SET updated_at = 'by hand' WHERE id = 3")
    with blog.untouched("changed_since", "changed updated_at"):
        blog.site.undo(answer)


def test_an_audit_trail_keeps_the_change_and_its_undo(blog):
    blog.trigger("log", "UPDATE", "posts", "INSERT INTO audit (note) VALUES (OLD.title || '>' || NEW.title)")
    answer = blog.execute("UPDATE posts SET title = 'z' WHERE id = 1")
    assert answer["summary"] == "posts: 1 updated; audit: 1 inserted"
    assert blog.site.undo(answer)["message"] == "What triggers logged stays: 2 rows in audit."
    assert blog.site.redo(answer)["message"] == "What triggers logged stays: 1 row in audit."
    blog.site.undo(answer)
    assert blog.rows("SELECT note FROM audit ORDER BY id") == [("a>z",), ("z>a",), ("a>z",), ("z>a",)]


def test_a_partial_undo_does_not_count_the_audit_trail_as_left(blog):
    blog.trigger("log", "UPDATE", "posts", "INSERT INTO audit (note) VALUES (NEW.title)")
    answer = blog.execute("UPDATE posts SET title = 'z'")
    blog.run("DELETE FROM posts WHERE id = 2")
    done = blog.site.undo(answer, skip_conflicts=True)
    assert (done["restored_count"], done["left_count"], done["left"]) == (1, 1, ['someone deleted posts {"id":2}'])
    assert "It leaves 1 of 2 records" in done["message"]


def test_a_row_that_a_trigger_makes_for_a_new_parent_goes_with_it(blog):
    blog.trigger("welcome", "INSERT", "posts", "INSERT INTO replies (post, body) VALUES (NEW.id, 'first')")
    assert blog.round_trip("INSERT INTO posts (id) VALUES (3)")["row_count"] == 2


@pytest.mark.parametrize("counts_down", [True, False])
def test_a_counter_returns_to_its_old_value(blog, counts_down):
    stamp(blog)
    blog.trigger("up", "INSERT", "replies", "UPDATE posts SET replies = replies + 1 WHERE id = NEW.post")
    if counts_down:
        blog.trigger("down", "DELETE", "replies", "UPDATE posts SET replies = replies - 1 WHERE id = OLD.post")
    blog.run("INSERT INTO replies (post) VALUES (1)")
    for sql in ("INSERT INTO replies (post) VALUES (1), (1)", "DELETE FROM replies"):
        assert "stamped posts.updated_at" in blog.site.undo(blog.execute(sql))["message"]
        assert blog.rows("SELECT replies, (SELECT count(*) FROM replies) FROM posts WHERE id = 1") == [(1, 1)]


def test_a_counter_that_is_newer_than_the_change_is_not_set_wrong(blog):
    blog.run("INSERT INTO replies (post) VALUES (1)")
    answer = blog.execute("DELETE FROM replies")
    blog.trigger("up", "INSERT", "replies", "UPDATE posts SET replies = replies + 1 WHERE id = NEW.post")
    with blog.untouched("constraint", 'replies of posts {"id":1}'):
        blog.site.undo(answer)


def test_a_change_that_a_trigger_would_keep_undo_from_reversing_waits_for_a_person(blog):
    blog.trigger("shout", "UPDATE", "posts", "UPDATE posts SET title = upper(title) WHERE id = NEW.id")
    before = blog.dump()
    assert "would leave title" in blog.execute("UPDATE posts SET title = 'z'", dry_run=True)["cannot_undo"]
    held = blog.execute("UPDATE posts SET title = 'z'")
    assert (held["status"], blog.dump()) == ("held", before)
    blog.site.approve(held)
    assert titles(blog) == ["Z", "Z"]


@pytest.mark.parametrize("force", ["NO FORCE", "FORCE"])
def test_moving_rows_out_of_the_writers_row_policy_is_known_to_be_final(postgres, force):
    script = f"""
        CREATE TABLE t (id integer PRIMARY KEY, open boolean, n integer); INSERT INTO t VALUES (1, true, 0);
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, {force} ROW LEVEL SECURITY;
        CREATE POLICY only_open ON t USING (open) WITH CHECK (true)
    """
    postgres.create(script, ["t"])
    postgres.round_trip("UPDATE t SET n = 1")
    held = postgres.execute("UPDATE t SET open = false")
    assert (held["status"], held["cannot_undo"][:17]) == ("held", "Row security on t")


ROLLBACKS = {
    "UNIQUE ON CONFLICT ROLLBACK": "",
    "": "CREATE TRIGGER one BEFORE UPDATE ON t WHEN NEW.code IN (SELECT code FROM t WHERE id <> NEW.id) "
    "BEGIN SELECT RAISE(ROLLBACK, 'taken'); END",
}


@pytest.mark.parametrize("clause", ROLLBACKS)
def test_a_sqlite_rollback_refuses_only_the_change_that_meets_it(lite, clause):
    script = (
        f"CREATE TABLE t (id {{id}}, code {clause}, n); INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0);"
    )
    lite.create(script + ROLLBACKS[clause], ["t"])
    with refused("invalid", "constraint"):
        lite.execute("UPDATE t SET code = 'a'")
    lite.execute("UPDATE t SET n = 1 WHERE id = 3")
    blocked = lite.execute("UPDATE t SET code = 'z' WHERE id = 1")
    lite.execute("UPDATE t SET n = 2 WHERE id = 3")
    lite.run("UPDATE t SET code = 'a' WHERE id = 2")
    with lite.untouched("constraint", 't {"id":1}'):
        lite.site.undo(blocked)
    before = lite.dump()
    assert (lite.site.rewind()["code"], lite.dump()) == ("constraint", before)
    steps = lite.site.rewind(skip_conflicts=True)["changes"]
    assert [step["outcome"] for step in steps] == ["undone", "conflict", "undone"]


def test_a_sqlite_rollback_that_only_the_undo_would_meet_is_known_beforehand(lite):
    guard = "CREATE TRIGGER keep BEFORE DELETE ON t BEGIN SELECT RAISE(ROLLBACK, 'never deleted'); END"
    lite.create(f"CREATE TABLE t (id {{id}}); {guard}", ["t"])
    held = lite.execute("INSERT INTO t VALUES (1)")
    assert ("never deleted" in held["cannot_undo"], lite.rows("SELECT * FROM t")) == (True, [])
    lite.site.approve(held)
    assert lite.rows("SELECT * FROM t") == [(1,)]


def test_a_sqlite_full_text_index_follows_a_change_and_its_undo(lite):
    remove = "INSERT INTO search (search, rowid, body) VALUES ('delete', OLD.id, OLD.body)"
    add = "INSERT INTO search (rowid, body) VALUES (NEW.id, NEW.body)"
    lite.create(
        f"""
        CREATE TABLE notes (id {{id}}, body text);
        CREATE VIRTUAL TABLE search USING fts5 (body, content = notes, content_rowid = id);
        CREATE TRIGGER added AFTER INSERT ON notes BEGIN {add}; END;
        CREATE TRIGGER removed AFTER DELETE ON notes BEGIN {remove}; END;
        CREATE TRIGGER edited AFTER UPDATE ON notes BEGIN {remove}; {add}; END;
        INSERT INTO notes VALUES (1, 'tulip'), (2, 'rose')
        """,
        ["*"],
    )
    for sql, found in (
        ("UPDATE notes SET body = 'tulip'", [(1,), (2,)]),
        ("DELETE FROM notes", []),
        ("INSERT INTO notes VALUES (3, 'tulip')", [(1,), (3,)]),
    ):
        answer = lite.execute(sql)
        assert lite.rows("SELECT rowid FROM search('tulip')") == found
        lite.site.undo(answer)
        assert lite.rows("SELECT rowid FROM search('tulip')") == [(1,)]
    for sql in ("REPLACE INTO notes VALUES (1, 'iris')", "UPDATE OR REPLACE notes SET id = 1 WHERE id = 2"):
        with lite.untouched("not_undoable", "the index search", "ON CONFLICT"):
            lite.execute(sql)
    lite.round_trip("REPLACE INTO notes VALUES (3, 'iris')")
    lite.run("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")
    for table in ("search", "search_data"):
        with refused("not_allowed"):
            lite.execute(f"DELETE FROM {table}")
