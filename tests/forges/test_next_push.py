"""What a later review makes of the earlier ones, and of what people did about them."""

import re

import pytest

from tests.support.pulls import ADVISORY, BLOCKING, FIXED, NEW, SHELL

REWORDED = BLOCKING | {"message": "No guard precedes this arithmetic."}


def test_the_summary_counts_what_is_open_and_an_undo_takes_it_back_a_step(pull):
    first = pull.post([BLOCKING, SHELL])
    assert pull.summaries() == []
    pull.change(FIXED)
    shown = pull.post([SHELL], "--dry-run")["requests"]
    second = pull.post([SHELL])
    assert [(one["method"], one["body"]) for one in shown] == [(one.method, _body(one)) for one in pull.writes[1:]]
    [summary] = pull.summaries()
    assert all(text in summary for text in ("1 finding must be dealt with", "**Open (1)**", "**Fixed (1)**"))
    assert (pull.blocks(), len(pull.comments())) == (True, 2)
    pull.site.undo(second)
    assert "2 findings must be dealt with" in pull.summaries()[0]
    pull.site.redo(second)
    assert "1 finding must be dealt with" in pull.summaries()[0]
    for answer in (second, first):
        pull.site.undo(answer)
    assert pull.summaries() == []


def test_silence_about_the_same_commit_lifts_no_block(pull):
    pull.post([BLOCKING])
    assert (pull.post([], "--approve")["verdict"], pull.blocks()) == ("REQUEST_CHANGES", True)


@pytest.mark.parametrize("how", ["resolve", "downvote", "reply", "dismiss the review"])
def test_what_a_writer_turned_down_isnt_posted_again_and_doesnt_block(pull, how):
    pull.post([BLOCKING])
    [comment] = pull.comments()
    if how == "reply":
        pull.reply(comment, "Won't fix: a cart is never empty.", "author")
    elif how == "dismiss the review":
        pull.dismiss(pull.reviews()[0])
    else:
        getattr(pull, how)(comment)
    answer = pull.post([REWORDED], "--approve")
    assert (answer["verdict"], answer["already_dismissed"], pull.blocks()) == ("APPROVE", 1, False)
    assert not any("No guard" in one.body for one in pull.comments())
    assert f"Dismissed by {'author' if how == 'reply' else 'maintainer'}" in pull.summaries()[0]


def test_what_was_turned_down_stays_so_when_its_line_is_edited(pull):
    pull.post([BLOCKING])
    [comment] = pull.comments()
    pull.reply(comment, "Won't fix: a cart is never empty.", "author")
    pull.resolve(comment)
    pull.change(FIXED)
    pull.post([], "--approve")
    assert "Dismissed by author" in pull.summaries()[0]
    assert "Fixed" not in pull.summaries()[0]
    pull.change(NEW)
    assert (pull.post([BLOCKING], "--approve")["verdict"], pull.blocks()) == ("APPROVE", False)


def test_someone_without_write_access_dismisses_nothing(pull):
    pull.post([BLOCKING])
    pull.reply(pull.comments()[0], "/dismiss")
    pull.downvote(pull.comments()[0], "colleague")
    assert (pull.post([BLOCKING], "--approve")["verdict"], pull.blocks()) == ("REQUEST_CHANGES", True)


def test_a_forks_author_cant_resolve_their_way_past_a_block(on_github):
    del on_github.forge.permissions["author"]
    on_github.post([BLOCKING])
    on_github.resolve(on_github.comments()[0], "author")
    on_github.change(NEW + "more = 1\n")
    assert on_github.post([BLOCKING])["verdict"] == "REQUEST_CHANGES"
    assert "author turned it down, but isn't known to have write access" in on_github.summaries()[0].replace("\\", "")


def test_a_thread_that_is_reopened_blocks_again(pull):
    pull.post([BLOCKING])
    pull.resolve(pull.comments()[0])
    pull.post([BLOCKING], "--approve")
    pull.resolve(pull.comments()[0], resolved=False)
    pull.post([BLOCKING], "--approve")
    assert (pull.blocks(), len(pull.comments())) == (True, 1)


def test_a_fixed_findings_thread_is_resolved_where_the_token_may(on_github):
    on_github.post([BLOCKING, SHELL])
    on_github.change(FIXED)
    answer = on_github.post([SHELL])
    assert on_github.forge.resolvers == {on_github.comments()[0].id: "github-actions[bot]"}
    on_github.site.undo(answer)
    assert not any(on_github.forge.resolvers.values())
    on_github.forge.may_write_contents = False
    assert "threads stay open" in on_github.post([SHELL])["message"]


def test_a_review_that_the_first_release_posted_without_state_is_followed_up(on_github):
    on_github.post([BLOCKING])
    [review] = on_github.forge.reviews
    review["body"] = re.sub("<!-- checkrein state .*? -->", "", review["body"])
    assert on_github.post([])["verdict"] == "REQUEST_CHANGES"
    on_github.change(FIXED)
    assert (on_github.post([])["verdict"], on_github.blocks()) == ("APPROVE", False)


def test_a_token_that_may_not_touch_the_discussion_still_posts_and_says_so(on_github):
    on_github.post([BLOCKING])
    on_github.spoil = lambda asked, answer: (403, {"message": "No."}) if "/issues/" in asked.path else answer(asked)
    assert "isn't allowed to read comments" in on_github.post([BLOCKING, SHELL])["message"]
    assert (len(on_github.comments()), on_github.summaries()) == (2, [])


def test_a_replacement_is_a_suggested_change_only_for_an_exact_quote(pull):
    exact = BLOCKING | {"quote": "ratio = total / count", "replacement": "ratio = total / max(count, 1)"}
    partial = SHELL | {"quote": "os.system", "replacement": "subprocess.run"}
    pull.post([exact, partial])
    suggested, proposed = (comment.body for comment in pull.comments())
    assert "```suggestion\nratio = total / max(count, 1)\n```" in suggested
    assert ("suggestion" in proposed, "subprocess.run" in proposed) == (False, True)


def test_the_history_file_has_each_finding_with_its_replies(pull):
    about_the_file = {"path": "app.py", "severity": "advisory", "message": "It has no *tests* for `a < b`."}
    pull.post([BLOCKING, about_the_file])
    pull.reply(pull.comments()[0], "Can it be empty?")
    on_a_line, in_the_body = pull.site.cli_json("review", "history", "--pr", pull.url)["findings"]
    assert (on_a_line["message"], on_a_line["line"], on_a_line["status"]) == (BLOCKING["message"], 5, "open")
    assert on_a_line["replies"] == [{"author": "colleague", "text": "Can it be empty?", "has_write_access": False}]
    assert (in_the_body["message"], in_the_body["path"]) == (about_the_file["message"], "app.py")
    assert len(pull.writes) == 1


def test_feedback_counts_a_last_fix_that_no_review_saw(pull):
    pull.post([BLOCKING, ADVISORY])
    pull.change(FIXED)
    asked = ("eval", "feedback", "--pr", pull.url)
    counts = pull.site.cli_json(*asked)["total"]["counts"]
    assert counts == {"fixed": 1, "dismissed": 0, "ignored": 0, "open": 1, "refuted": 0}
    pull.act_as("colleague")
    assert "add --login" in pull.site.cli(*asked).stdout


def test_feedback_on_a_repository_reads_the_pull_requests_of_that_time(on_github):
    on_github.post([BLOCKING])
    asked = ("eval", "feedback", "--repo", on_github.url.removesuffix("/pull/1"))
    assert "--forge" in on_github.site.cli(*asked, status=2).stderr
    assert on_github.site.cli_json(*asked, "--forge", "github")["reviewed"] == 1
    on_github.forge.updated_at = "2020-01-01T00:00:00Z"
    assert on_github.site.cli_json(*asked, "--forge", "github")["total"]["shares"]["fixed"] is None


def _body(asked):
    return asked.json if asked.content else None
