"""Taking a review back, by the journal and from the pull request alone."""

import json

import pytest

from tests.support.pulls import ADVISORY, BLOCKING, FIXED, NEW, REMOVED
from tests.support.site import refused


def test_undo_says_what_will_stay_and_removes_the_rest_and_redo_posts_it_again(pull):
    answer = pull.post([BLOCKING, REMOVED])
    assert "otifications stay sent" in pull.site.changes()[0]["undo_leaves"]
    assert "otifications stay sent" in pull.site.cli("undo", answer["change_id"], "--dry-run").stdout
    assert not any(record["changed_since"] for record in pull.site.show(answer)["records"])
    before = [comment[1:5] for comment in pull.comments()]
    assert len(pull.writes) == 1
    pull.site.undo(answer)
    assert (pull.live_reviews(), pull.comments(), pull.blocks()) == ([], [], False)
    pull.site.redo(answer)
    assert ([comment[1:5] for comment in pull.comments()], pull.blocks()) == (before, True)
    pull.site.undo(answer)
    pull.repository.commit({"app.py": NEW + "more = 1\n"})
    pull.push()
    with refused("changed_since", "new head"):
        pull.site.redo(answer)
    assert pull.post([BLOCKING])["review"]["inline_comments"] == 1


@pytest.mark.parametrize("meddling", ["reply", "append", "rewrite"])
def test_a_reply_or_an_edit_stops_both_ways_of_taking_it_back(pull, meddling):
    answer = pull.post([BLOCKING, ADVISORY])
    comment = pull.comments()[1]
    if meddling == "reply":
        pull.reply(comment, "It is closed by the caller.")
    else:
        pull.edit(comment, f"{comment.body}\n\nAgreed." if meddling == "append" else "In my own words.")
    with refused("changed_since", "colleague" if meddling == "reply" else "comment"):
        pull.site.undo(answer)
    with refused("changed_since"):
        pull.site.undo(answer, skip_conflicts=True)
    assert pull.withdraw(status=1)["code"] == "changed_since"
    assert len(pull.writes) == 1


def test_a_deleted_comment_and_an_operators_own_token_dont_stop_an_undo(pull):
    answer = pull.post([BLOCKING, ADVISORY])
    pull.delete(pull.comments()[0])
    assert len(pull.comments()) == 1
    pull.act_as("author")
    pull.site.undo(answer)
    assert (pull.live_reviews(), pull.comments()) == ([], [])


def test_withdraw_needs_no_store_and_takes_only_the_agents_own(pull, tmp_path):
    pull.post([REMOVED], "--agent", "second")
    findings = (ADVISORY, BLOCKING, BLOCKING | {"line": 49}, ADVISORY | {"line": 49, "severity": "blocking"})
    answers = [pull.post([finding]) for finding in findings]
    nowhere = ("--store", f"sqlite:///{tmp_path / 'gone.db'}")
    assert pull.withdraw("--dry-run", *nowhere)["status"] == "would_withdraw"
    pull.withdraw(*nowhere)
    assert len(pull.comments()) == 4
    assert pull.withdraw("--all", *nowhere)["summary"].startswith("3 reviews with 3 comments")
    assert ([comment.place[2] for comment in pull.comments()], pull.blocks()) == ([30], False)
    assert pull.withdraw(status=1)["code"] == "not_found"
    assert not (tmp_path / "gone.db").exists()
    with refused("changed_since", "withdrew"):
        pull.site.undo(answers[0])


def test_a_rewind_takes_back_each_review_of_a_run(pull):
    for finding in (BLOCKING, ADVISORY | {"severity": "blocking"}):
        pull.post([finding], "--run", "run-1")
    assert pull.site.rewind()["status"] == "rewound"
    assert (pull.live_reviews(), pull.comments(), pull.blocks()) == ([], [], False)


def test_after_undoing_an_approval_the_block_can_return_and_redo_doesnt_lift_it(pull):
    pull.post([BLOCKING])
    pull.change(FIXED)
    approval = pull.post([], "--approve")
    assert "may not come back" in pull.site.undo(approval, dry_run=True)["message"]
    pull.site.undo(approval)
    pull.post([BLOCKING])
    with refused("changed_since", "would lift"):
        pull.site.redo(approval)
    assert (pull.blocks(), len(pull.comments())) == (True, 1)


def journaled_edits(site):
    entries = (json.loads(line) for line in site.cli("export").stdout.splitlines())
    return [(one["details"]["tool"], one["details"]["result"]) for one in entries if one["event"] == "person_edited"]


def test_withdraw_is_journaled_where_there_is_a_store_also_if_it_fails(on_github):
    on_github.post([BLOCKING])
    on_github.withdraw("--dry-run")
    on_github.act_as("read-only")
    on_github.withdraw(status=1)
    on_github.act_as("bot")
    on_github.site.cli("switch", "off")
    assert on_github.withdraw()["status"] == "withdrawn"
    results = ["running", "failed", "running", "done"]
    assert journaled_edits(on_github.site) == [("withdraw_review", result) for result in results]
    on_github.site.cli("verify")


def test_a_disputed_block_is_dismissed_and_its_thread_stays(pull):
    pull.post([BLOCKING])
    pull.reply(pull.comments()[0], "A cart is never empty.")
    assert "review dismiss" in pull.withdraw(status=1)["message"]
    pull.act_as("maintainer")
    asked = ("review", "dismiss", "--pr", pull.url, "--reason", "It can't happen.")
    login = pull.site.cli_json(*asked, status=1)["message"].rpartition("--login ")[2].rstrip(".")
    assert pull.site.cli_json(*asked, "--login", login)["status"] == "dismissed"
    assert (pull.blocks(), len(pull.comments())) == (False, 2)
    assert journaled_edits(pull.site)[-1] == ("dismiss_review", "done")
    pull.act_as("bot")
    assert (pull.post([BLOCKING])["verdict"], pull.blocks(), len(pull.comments())) == ("APPROVE", False, 2)
    assert "Dismissed by maintainer" in pull.summaries()[0]


def test_dismissing_one_agents_block_never_lifts_anothers(on_github):
    for agent in ("first", "second"):
        on_github.post([BLOCKING], "--agent", agent)
    answer = on_github.site.cli_json("review", "dismiss", "--pr", on_github.url, "--agent", "second", status=1)
    assert ("lift its block too" in answer["message"], on_github.blocks()) == (True, True)


def test_a_merging_undo_of_a_disputed_review_lifts_only_its_block(pull):
    pull.act_as("maintainer")
    answer = pull.post([BLOCKING])
    pull.reply(pull.comments()[0], "A cart is never empty.")
    with refused("changed_since", "--merge"):
        pull.site.undo(answer)
    assert pull.blocks()
    assert "only its block is lifted" in pull.site.undo(answer, merge=True)["message"]
    assert (pull.blocks(), len(pull.comments())) == (False, 2)
    with refused("not_undoable", "Review it afresh"):
        pull.site.redo(answer)
    assert (pull.post([BLOCKING])["verdict"], len(pull.comments())) == ("APPROVE", 2)
