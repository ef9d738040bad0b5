"""What holds on both forges."""

import json

from tests.support.github_discussion import is_write
from tests.support.pulls import ADVISORY, BLOCKING, FIXED, NEW, REMOVED

UNTOUCHED = {"path": "other.py", "line": 1, "severity": "blocking", "message": "An old fault."}
DOUBT = {"path": "nowhere.py", "line": 1, "severity": "blocking", "message": "Lost."}


def test_one_review_has_each_finding_on_its_line_and_is_a_change(pull):
    misplaced = BLOCKING | {"line": 9, "quote": "ratio = total / count"}
    answer = pull.post([misplaced, REMOVED, UNTOUCHED, {"severity": "advisory", "message": "No test covers it."}])
    [review] = pull.reviews()
    assert (review.state, review.commit) == ("block", pull.repository.head)
    assert [comment.place for comment in pull.comments()] == [("app.py", "RIGHT", 5), ("app.py", "LEFT", 30)]
    assert all(text in review.body for text in ("REQUEST_CHANGES", "app.py:5", "No test covers it."))
    assert "An old fault" not in review.body
    [change] = pull.site.changes()
    assert (change["id"], change["agent"], change["tool"], change["kind"]) == (
        answer["change_id"],
        "reviewer",
        "submit_review",
        "review",
    )
    assert (change["result"], change["can_undo"]) == ("done", True)
    assert pull.token("bot") not in pull.site.dump()


def test_thirty_comments_take_one_write_which_a_dry_run_shows_exactly(open_pull, kind):
    pull = open_pull(kind, {"ünï code.py": "".join(f"step({number})\n" for number in range(30))})
    findings = [ADVISORY | {"path": "ünï code.py", "line": line} for line in range(1, 31)]
    [shown] = pull.post(findings, "--dry-run")["requests"]
    assert (pull.writes, pull.site.changes()) == ([], [])
    pull.post(findings)
    [sent] = pull.writes
    assert shown == {"method": "POST", "url": pull.origin + sent.path, "body": sent.json}
    assert len(pull.comments()) == 30


def test_an_approval_is_opt_in_and_doubt_is_a_comment_that_withdraws_it(pull):
    pull.act_as("maintainer")
    pull.post([])
    pull.post([], "--approve")
    assert [review.state for review in pull.reviews()] == ["comment", "approval"]
    pull.post([DOUBT], "--approve")
    assert [review.state for review in pull.reviews()] == ["comment", "dismissed", "comment"]
    assert all(text in pull.reviews()[-1].body for text in ("HOLD_FOR_HUMAN", "What to look at", "nowhere.py"))


def test_what_cant_go_inline_as_it_is_never_loses_the_review(pull):
    across_hunks = BLOCKING | {"start_line": 5, "line": 49, "message": "These two belong together."}
    past_the_hunk = ADVISORY | {"start_line": 6, "line": 20, "message": "This whole stretch repeats itself."}
    too_long = ADVISORY | {"start_line": 6, "message": "é* " * 40_000}
    about_the_file = {"path": "app.py", "severity": "advisory", "message": "<&>" * 30_000}
    assert pull.post([across_hunks, past_the_hunk, too_long, about_the_file])["status"] == "created"
    assert len(pull.writes) == 1
    assert [comment.place[2] for comment in pull.comments()] == [49, 9, 6]
    assert "lines 5–49" in pull.comments()[0].body
    assert all("too long to post" in one.body for one in (pull.comments()[2], pull.reviews()[0]))


def test_a_line_that_the_forge_doesnt_have_goes_in_the_body(pull):
    uncommitted = NEW.replace("value_20 = compute(20)", "eval(text)").replace("total / count", "total // count")
    (pull.repository.folder / "app.py").write_text(uncommitted)
    pull.post([BLOCKING, ADVISORY, BLOCKING | {"line": 20, "message": "It runs the text."}])
    assert [comment.place[2] for comment in pull.comments()] == [6]
    assert all(text in pull.reviews()[0].body for text in ("divides by zero", "It runs the text."))


def test_a_moved_head_is_said_and_neither_approves_nor_lifts_a_block(pull):
    pull.act_as("maintainer")
    pull.post([BLOCKING])
    edited = NEW.replace("cursor()", "cursor(name)")
    reviewed = pull.repository.commit({"app.py": edited})
    pull.change(edited + "more = 1\n")
    pull.repository.git("checkout", "--quiet", reviewed)
    answer = pull.post([ADVISORY], "--approve")
    review = pull.reviews()[-1]
    assert (answer["verdict"], review.state, review.commit, pull.blocks()) == (
        "HOLD_FOR_HUMAN",
        "comment",
        reviewed,
        True,
    )
    assert all("head has moved" in text for text in (answer["message"], review.body))
    assert pull.comments()[-1].place == ("app.py", "RIGHT", 6)


def test_a_commit_that_isnt_in_the_pull_request_or_part_of_its_diff_doesnt_approve(pull, tmp_path):
    answer = pull.post([ADVISORY], "--approve", "--commit", "a" * 40)
    assert (answer["verdict"], pull.comments()) == ("HOLD_FOR_HUMAN", [])
    assert "cursor is never closed" in pull.reviews()[0].body
    (tmp_path / "empty.diff").write_text("")
    gating = ("--diff", str(tmp_path / "empty.diff"), "--findings", "-", "--commit", pull.repository.head)
    said = pull.site.cli("review", "post", "--pr", pull.url, *gating, "--approve", stdin="[]").stdout
    assert "changes app.py otherwise" in said
    assert [review.state for review in pull.reviews()] == ["comment", "comment"]


def test_running_again_posts_no_duplicate_even_reworded_or_after_lines_shift(pull):
    about_the_file = {"path": "app.py", "severity": "advisory", "message": "The module has no tests at all."}
    pull.post([BLOCKING, REMOVED, about_the_file])
    assert pull.post([about_the_file, REMOVED, BLOCKING])["status"] == "already_exists"
    pull.repository.commit({"app.py": f"import os\nimport sys\n{NEW}"})
    pull.push()
    reworded = BLOCKING | {"line": 7, "message": "With an empty cart, this line divides by zero."}
    assert pull.post([reworded, REMOVED, about_the_file])["status"] == "already_exists"
    assert len(pull.reviews()) == 1
    another = BLOCKING | {"line": 7, "message": "The total is in cents, and the ratio is shown as dollars."}
    assert pull.post([reworded, another])["already_posted"] == 1
    assert [comment.place[2] for comment in pull.comments()] == [5, 30, 7]


def test_a_lost_answer_is_found_out_at_once_or_settled_later(pull):
    pull.spoil = lambda asked, answer: (answer(asked), None)[is_write(asked)]
    assert pull.post([ADVISORY])["status"] == "created"
    pull.spoil = lambda asked, answer: (answer(asked), None)[len(pull.writes) == 2]
    assert pull.post([BLOCKING], status=4)["code"] == "result_unknown"
    pull.spoil = lambda asked, answer: answer(asked)
    assert pull.post([BLOCKING])["status"] == "already_exists"
    [settled] = pull.site.cli_json("settle")["changes"]
    pull.site.cli("undo", settled["id"])
    assert (len(pull.live_reviews()), len(pull.comments())) == (1, 1)


def test_only_an_approve_verdict_of_the_same_agent_lifts_its_block(pull):
    pull.act_as("maintainer")
    pull.post([BLOCKING])
    assert "remains" in pull.post([DOUBT])["message"]
    assert "another reviewer's block" in pull.post([], "--agent", "second", "--approve")["message"]
    assert pull.blocks()
    pull.change(FIXED)
    assert "no longer counts" in pull.post([])["message"]
    assert not pull.blocks()
    assert pull.post([])["status"] == "already_exists"


def test_without_the_right_to_dismiss_it_says_that_the_block_remains(pull):
    pull.forbid_dismissing()
    pull.post([BLOCKING])
    pull.change(FIXED)
    assert all("remains, and still blocks" in pull.post([])["message"] for _ in range(2))
    assert (pull.blocks(), len(pull.reviews())) == (True, 2)
    pull.post([], "--approve")
    assert not pull.blocks()


def test_ones_own_pull_request_gets_a_comment_and_a_closed_one_nothing(pull):
    pull.act_as("author")
    assert "account's own" in pull.post([BLOCKING])["message"]
    assert ([review.state for review in pull.reviews()], len(pull.writes)) == (["comment"], 1)
    pull.close_it()
    assert "is closed" in pull.post([ADVISORY], status=2)["message"]


def test_a_read_only_token_is_refused_and_in_a_job_gives_annotations(pull, monkeypatch, tmp_path):
    pull.act_as("read-only")
    assert pull.post([BLOCKING], status=1)["code"] == "not_allowed"
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"html_url": pull.url}}))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event.json"))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    gating = ("--root", str(pull.repository.folder), "--base", "origin/main", "--findings", "-")
    pull.site.cli("review", "gate", *gating, "--out", str(tmp_path / "audit"), stdin=json.dumps([BLOCKING]), status=1)
    assert "::error file=app.py," in pull.site.cli("review", "post", "--from", str(tmp_path / "audit")).stdout
    assert [change["result"] for change in pull.site.changes()] == ["failed", "failed"]


def test_anothers_copy_of_the_markers_hides_nothing(pull):
    pull.act_as("colleague")
    pull.post([BLOCKING])
    pull.act_as("bot")
    assert pull.post([BLOCKING])["review"]["inline_comments"] == 1


def test_a_findings_text_cant_forge_a_marker(pull):
    genuine = pull.post([BLOCKING], "--dry-run")["requests"][0]["body"]["comments"][0]["body"]
    pull.post([{"severity": "advisory", "message": text} for text in (genuine, f"```\n{genuine}\n```", f"`{genuine}`")])
    assert pull.post([BLOCKING])["review"]["inline_comments"] == 1


def test_the_switch_and_policy_hold_for_the_command(pull):
    pull.site.cli("switch", "off")
    assert pull.post([BLOCKING], status=1)["code"] == "actions_off"
    assert pull.asked == []
    pull.site.cli("switch", "on")
    pull.site.configure('[[policy]]\ntool = "submit_review"\ndecision = "ask"\n')
    held = pull.post([BLOCKING], status=3)
    assert pull.writes == []
    pull.site.approve(held)
    assert pull.blocks()


def test_a_review_of_other_code_than_the_pull_requests_doesnt_approve(pull):
    (pull.repository.folder / "app.py").write_text(NEW.replace("total / count", "total / max(count, 1)"))
    assert pull.post([], "--approve")["verdict"] == "HOLD_FOR_HUMAN"
    pull.repository.commit({})
    pull.push()
    assert pull.post([], "--approve", "--base", "HEAD~1")["verdict"] == "HOLD_FOR_HUMAN"
    assert "approval" not in [review.state for review in pull.reviews()]


def test_one_agents_approve_never_uncovers_anothers_block(pull):
    pull.act_as("maintainer")
    for agent in ("first", "second"):
        pull.post([BLOCKING], "--agent", agent)
    pull.change(FIXED)
    assert "block remains" in pull.post([], "--agent", "second")["message"]
    pull.post([], "--agent", "first")
    assert pull.blocks()
    pull.post([], "--agent", "second")
    assert not pull.blocks()
