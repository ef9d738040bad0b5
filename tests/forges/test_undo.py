"""Taking a review back, by the journal and from the pull request alone."""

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
