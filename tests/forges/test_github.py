"""What only GitHub does."""

import time

import pytest

from checkrein.targets.forges import api
from checkrein.targets.forges.address import PullAddress
from checkrein.targets.forges.github import GitHub
from tests.support.pulls import ADVISORY, BLOCKING, NEW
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
    pull.spoil = lambda asked, answer: (asked.method != "GET" and left and left.pop(0)) or answer(asked)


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
    assert (len(pull.comments()), pull.comments()[0].place[2]) == (100, 700)
    assert "no room for 5" in pull.reviews()[0].body


def test_rate_limits_are_waited_out_or_named(on_github, clock):
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 30}
    answering_writes(on_github, (429, {}, spent | {"retry-after": 7}), (403, {}, spent))
    on_github.post([BLOCKING])
    assert (clock.slept, len(on_github.reviews())) == ([7, 23], 1)
    answering_writes(on_github, (403, {}, spent | {"x-ratelimit-reset": 3030}))
    assert "Try again in 3,000 seconds" in on_github.post([ADVISORY], status=4)["message"]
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


def test_a_block_that_a_person_dismissed_returns_with_the_next_run_and_its_comments_dont(on_github):
    on_github.post([BLOCKING])
    on_github.forge.reviews[0]["state"] = "DISMISSED"
    on_github.post([BLOCKING])
    assert (on_github.blocks(), len(on_github.comments())) == (True, 1)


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
