"""What only GitHub does."""

import time

import pytest

from checkrein.targets.forges import api
from checkrein.targets.forges.address import PullAddress
from checkrein.targets.forges.github import GitHub
from tests.support.github_discussion import is_write
from tests.support.pulls import ADVISORY, BLOCKING, FIXED, NEW, OLD
from tests.support.site import refused


class Clock:
    def __init__(self):
        self.slept = []

    def sleep(self, seconds):
        self.slept += [seconds] * (seconds > 0)

    def monotonic(self):
        return sum(self.slept)

    time = monotonic


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(api, "time", Clock())
    return api.time


def answering_writes(pull, *answers):
    """The next writes get these answers, and never reach the forge. None lets one through."""
    left = list(answers)
    pull.spoil = lambda asked, answer: (is_write(asked) and left and left.pop(0)) or answer(asked)


@pytest.mark.parametrize(
    ("url", "api_url"),
    [
        ("https://github.com/Own/Repo/pull/7/files#diff", "https://api.github.com"),
        ("https://acme.ghe.com/own/repo/pull/7", "https://api.acme.ghe.com"),
        ("https://git.example.com/own/repo/pull/7/", "https://git.example.com/api/v3"),
        ("http://example.com:3000/gitea/own/repo/pulls/7", "http://example.com:3000/gitea/api/v1"),
    ],
)
def test_the_url_tells_the_forge_and_its_api(url, api_url):
    address = PullAddress.of(url)
    assert (address.usual_api_url, address.title) == (api_url, "own/repo#7")


def test_a_range_within_one_hunk_stays_a_range(on_github):
    on_github.post([BLOCKING | {"start_line": 5, "line": 7}, BLOCKING | {"start_line": 4, "line": 7, "side": "LEFT"}])
    ranges = [(one["start_line"], one["line"], one["side"]) for one in on_github.forge.comments]
    assert (ranges, len(on_github.writes)) == ([(5, 7, "RIGHT"), (5, 6, "LEFT")], 1)


def test_a_diff_too_large_for_the_api_is_read_from_the_list_of_files(open_pull):
    files = {"app.py": NEW, "huge.py": "pass\n" * 21_000, "other.py": None, "é x.py": "one = 1"}
    pull = open_pull("github", files)
    pull.post(
        [BLOCKING | {"path": path, "line": 1 + 4 * (path == "app.py")} for path in ("app.py", "huge.py", "é x.py")]
    )
    assert [comment.place[0] for comment in pull.comments()] == ["app.py", "é x.py"]
    assert "huge.py" in pull.reviews()[0].body.partition("Not on a line")[2]
    pull.forge.most_listed_files = 2
    pull.offer_to_agents()
    assert "only 2 of the 4" in pull.submit([])["doubts"][0]


def test_more_findings_than_there_is_room_for_are_counted(open_pull):
    pull = open_pull("github", {"long.py": "".join(f"step({number})\n" for number in range(700))})
    pull.forge.page_size = 100
    findings = [ADVISORY | {"path": "long.py", "line": line, "message": "Slow. " * 300} for line in range(1, 700)]
    pull.post([*findings, BLOCKING | {"path": "long.py", "line": 700}])
    assert (len(pull.comments()), pull.comments()[0].place[2]) == (30, 700)
    assert "no room for 6" in pull.reviews()[0].body


def test_rate_limits_are_waited_out_or_named(on_github, clock):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 30}
    answering_writes(on_github, (429, {}, spent | {"retry-after": 7}), (403, {}, spent))
    on_github.post([BLOCKING])
    assert (clock.slept, len(on_github.reviews())) == ([7, 23], 1)
    answering_writes(on_github, (403, {}, spent | {"x-ratelimit-reset": 3030}))
    assert "Try again in 3,000 seconds" in on_github.post([BLOCKING | {"line": 49}], status=4)["message"]
    assert on_github.site.changes()[0]["result"] == "failed"


def test_writes_are_a_second_apart(on_github, clock, monkeypatch):
    answer = on_github.post([BLOCKING, ADVISORY])
    monkeypatch.setattr(GitHub, "write_gap", 1.0)
    on_github.site.undo(answer)
    assert clock.slept == [1, 1, 1]


def test_a_refused_approval_or_comment_falls_back_and_isnt_repeated(on_github):
    on_github.forge.actions_may_approve = False
    assert "not permitted to approve" in on_github.post([], "--approve")["message"]
    assert on_github.post([], "--approve")["status"] == "already_exists"
    answering_writes(on_github, (422, {"message": "Unprocessable Entity", "errors": ["diff too large"]}))
    assert "went in the body" in on_github.post([BLOCKING])["message"]
    assert on_github.post([BLOCKING])["status"] == "already_exists"
    assert (on_github.blocks(), "divides by zero" in on_github.reviews()[-1].body) == (True, True)


def test_an_apps_token_finds_its_own_reviews_and_lifts_its_block(on_github):
    on_github.act_as("app")
    on_github.post([BLOCKING])
    assert on_github.post([BLOCKING])["status"] == "already_exists"
    on_github.change(FIXED)
    on_github.post([])
    assert (on_github.blocks(), on_github.forge.reviews[0]["user"]["login"]) == (False, "shop-review[bot]")


@pytest.mark.parametrize("has_the_checkout", [True, False])
def test_a_review_of_the_merge_commit_that_a_job_checks_out_is_a_review_of_the_head(on_github, has_the_checkout):
    repository, forge = on_github.repository, on_github.forge
    repository.git("checkout", "--quiet", "--detach", "origin/main")
    forge.base = repository.commit({"app.py": "import os\n" + OLD})
    repository.git("update-ref", "refs/remotes/origin/main", forge.base)
    repository.git("merge", "--quiet", "--no-edit", forge.head)
    if has_the_checkout:
        answer = on_github.post([ADVISORY | {"line": 7}], "--approve")
    else:
        forge.trial_merge = repository.head
        on_github.offer_to_agents(settings="approve = true")
        answer = on_github.submit([ADVISORY | {"line": 7, "quote": "cursor = connection.cursor()"}])
    assert (answer["verdict"], [comment.place[2] for comment in on_github.comments()]) == ("APPROVE", [6])
    assert [(review.state, review.commit) for review in on_github.reviews()] == [("approval", forge.head)]


def test_an_empty_pending_review_is_removed_and_a_persons_is_kept(on_github):
    on_github.forge.add_review("github-actions[bot]", "PENDING")
    on_github.post([BLOCKING])
    assert [review.state for review in on_github.reviews()] == ["block"]
    draft = on_github.forge.add_review("github-actions[bot]", "PENDING")
    on_github.forge.add_comment("github-actions[bot]", draft["id"], path="app.py", line=5, side="RIGHT", body="Hm.")
    assert "unsent review" in on_github.post([BLOCKING | {"line": 49}], status=1)["message"]


def test_a_renamed_repository_is_followed(on_github):
    answer = on_github.post([BLOCKING])
    on_github.forge.is_renamed = True
    second = on_github.post([BLOCKING, BLOCKING | {"line": 49}])
    assert len(on_github.comments()) == 2
    for posted in (second, answer):
        on_github.site.undo(posted)
    assert (on_github.comments(), on_github.blocks()) == ([], False)


def test_the_token_doesnt_follow_a_redirect_out_of_the_api(on_github):
    answering_writes(on_github, (307, {}, {"location": f"{on_github.origin}/elsewhere"}))
    assert "wasn't sent there" in on_github.post([BLOCKING], status=4)["message"]
    assert "/elsewhere" not in [asked.path for asked in on_github.asked]


def test_an_undo_that_may_not_dismiss_removes_the_rest_and_says_so(on_github):
    answer = on_github.post([BLOCKING])
    on_github.forbid_dismissing()
    assert "request for changes remains" in on_github.site.undo(answer)["message"]
    assert (on_github.comments(), "couldn't be dismissed" in on_github.reviews()[0].body) == ([], True)
    on_github.forge.is_protected = False
    on_github.post([])
    assert not on_github.blocks()


def test_an_undo_that_stops_part_way_is_unknown_and_the_next_finishes_it(on_github):
    answer = on_github.post([BLOCKING, ADVISORY])
    answering_writes(on_github, None, None, (403, {"message": "No."}))
    with refused("result_unknown", "part way"):
        on_github.site.undo(answer)
    on_github.site.sql("UPDATE changes SET lease_until = NULL")
    on_github.site.undo(answer)
    assert (on_github.live_reviews(), on_github.comments()) == ([], [])


def test_an_edited_body_stops_an_undo(on_github):
    answer = on_github.post([BLOCKING])
    on_github.forge.reviews[0]["body"] = "Overruled. " + on_github.forge.reviews[0]["body"]
    with refused("changed_since", "edited the review"):
        on_github.site.undo(answer)
    assert on_github.withdraw(status=1)["code"] == "changed_since"


def test_a_review_that_never_arrived_is_unknown_until_it_no_longer_could(on_github):
    answering_writes(on_github, (502, b"Bad gateway"))
    on_github.post([BLOCKING], status=4)
    assert on_github.site.cli_json("settle", status=1)["changes"][0]["result"] == "unknown"
    on_github.site.sql(f"UPDATE changes SET at = '{time.gmtime().tm_year - 1}-01-01T00:00:00.000000+00:00'")
    assert on_github.site.cli_json("settle")["changes"][0]["result"] == "failed"


def test_the_token_isnt_sent_to_a_next_page_elsewhere(on_github):
    elsewhere = {"link": f'<{on_github.origin}/elsewhere>; rel="next"'}
    on_github.spoil = lambda asked, answer: (200, [], elsewhere) if "/reviews" in asked.path else answer(asked)
    assert "wasn't sent there" in on_github.post([BLOCKING], status=4)["message"]
    assert "/elsewhere" not in [asked.path for asked in on_github.asked]


def test_a_missing_or_wrong_token_is_a_sentence(on_github, monkeypatch):
    on_github.act_as("stranger")
    assert "Bad credentials" in on_github.post([], status=4)["message"]
    monkeypatch.delenv("CHECKREIN_FORGE_TOKEN")
    assert "GITHUB_TOKEN" in on_github.post([], status=4)["message"]


def test_a_push_while_an_approval_is_prepared_stops_it(on_github):
    def push_meanwhile(asked, answer):
        if "/reviews" in asked.path:
            on_github.repository.commit({"app.py": NEW + "more = 1\n"})
            on_github.push()
        return answer(asked)

    on_github.spoil = push_meanwhile
    assert (on_github.post([], "--approve", status=1)["code"], on_github.writes) == ("changed_since", [])
