"""A counter that a trigger keeps stays true through an undo, whoever has moved it since."""

import pytest

SCHEMA = """
CREATE TABLE posts (id {id}, title text, replies integer DEFAULT 0 CHECK (replies >= 0), touched text);
CREATE TABLE replies (id {id}, post integer REFERENCES posts ON DELETE CASCADE);
INSERT INTO posts (id, title) VALUES (1, 'a'), (2, 'b');
"""
REPLY = "INSERT INTO replies (post) VALUES (1)"
BY_ONE = "UPDATE posts SET replies = replies {sign} 1 WHERE id = {row}.post"
AFRESH = "UPDATE posts SET replies = (SELECT count(*) FROM replies WHERE post = posts.id) WHERE id = {row}.post"


def keep(blog, body, **settings):
    blog.create(SCHEMA, ["posts", "replies"], **settings)
    up, down = body.format(sign="+", row="NEW"), body.format(sign="-", row="OLD")
    for event, does in (("INSERT", up), ("DELETE", down), ("UPDATE", f"{down}; {up}")):
        blog.trigger(f"on_{event}", event, "replies", does)
    return blog


def counts(blog):
    rows = blog.rows("SELECT replies, (SELECT count(*) FROM replies WHERE post = posts.id) FROM posts ORDER BY id")
    assert all(kept == real for kept, real in rows), rows
    return [kept for kept, _ in rows]


def test_undo_does_not_take_a_counter_below_zero_on_the_way(empty):
    keep(empty, BY_ONE).round_trip(REPLY)


@pytest.mark.parametrize("body", [BY_ONE, AFRESH], ids=["by one", "afresh"])
def test_a_merge_leaves_a_counter_that_has_moved_since_to_its_triggers(empty, body):
    blog = keep(empty, body)
    answer = blog.execute(f"{REPLY}, (1), (2)")
    blog.run(REPLY)
    with blog.untouched("changed_since", "changed replies of", "a merge would work"):
        blog.site.undo(answer)
    blog.site.undo(answer, merge=True)
    assert counts(blog) == [1, 0]
    blog.site.redo(answer)
    assert counts(blog) == [3, 1]
    blog.execute("UPDATE replies SET post = 2")
    blog.run(REPLY)
    assert (blog.site.rewind(merge=True)["undone"], counts(blog)) == (2, [2, 0])


def test_a_merge_refuses_what_the_triggers_would_not_take_back(empty):
    blog = keep(empty, BY_ONE)
    statements = [f"{REPLY}, (2)", "UPDATE posts SET replies = 50 WHERE id = 1"]
    answer = blog.site.call("execute_sql", database="shop", statements=statements)
    blog.run(REPLY)
    with blog.untouched("changed_since", 'changed replies of posts {"id":1}'):
        blog.site.undo(answer, merge=True)
    blog.site.undo(answer, merge=True, skip_conflicts=True)
    assert blog.rows("SELECT replies FROM posts ORDER BY id") == [(51,), (0,)]


def test_an_ignored_counter_stays_true(empty):
    blog = keep(empty, BY_ONE, ignore=["posts.replies"])
    blog.run(f"{REPLY}, (1)")
    for sql in (REPLY, "DELETE FROM replies", "DELETE FROM posts"):
        blog.round_trip(sql)
    answer = blog.execute(REPLY)
    blog.run(REPLY)
    blog.site.undo(answer)
    assert counts(blog) == [3, 0]


def test_a_merge_passes_a_time_that_another_tables_trigger_stamps(empty):
    clock = "strftime('%Y-%m-%d %H:%M:%f', 'now')" if empty.engine == "sqlite" else "now()"
    blog = keep(empty, BY_ONE.replace("SET", f"SET touched = {clock},"))
    answer = blog.execute(REPLY)
    blog.run(f"{REPLY}; UPDATE posts SET touched = 'later' WHERE id = 1")
    assert blog.site.undo(answer, merge=True)["message"] == (
        "The database stamped posts.touched afresh. Triggers adjusted posts.replies, which had moved since."
    )
    assert counts(blog) == [1, 0]
