"""`submit_review`."""

import pytest

from tests.support.pulls import ADVISORY, BLOCKING, NEW
from tests.support.site import ASK, refused


def test_an_agent_is_told_what_was_moved_or_set_aside_and_why(pull):
    pull.offer_to_agents()
    misplaced = BLOCKING | {"line": 12, "quote": "ratio = total / count"}
    old_code = BLOCKING | {"line": 6, "quote": "value_18 = compute(18)", "message": "`value_18` is never used."}
    answer = pull.submit([misplaced, old_code, BLOCKING | {"path": "other.py", "line": 1}])
    told = [(one["outcome"], one["rule"], one["line"]) for one in answer["findings"]]
    assert told == [("moved", "quote", 5), ("set_aside", "untouched", 6), ("set_aside", "untouched_file", 1)]
    assert all(one["reason"] for one in answer["findings"])
    assert ([comment.place[2] for comment in pull.comments()], pull.blocks()) == ([5], True)
    assert pull.token("bot") not in f"{answer} {pull.site.dump()}"
    pull.site.undo(answer)
    assert pull.comments() == []


def test_a_held_review_is_previewed_and_posted_once_approved(pull):
    pull.offer_to_agents(ASK)
    held = pull.submit([BLOCKING])
    assert "divides by zero" in pull.site.show(held)["records"][1]["after"]["body"]
    assert pull.writes == []
    pull.site.approve(held)
    assert pull.blocks()


def test_an_approval_that_waited_while_the_head_moved_doesnt_approve(pull):
    pull.offer_to_agents(ASK, "approve = true")
    held = pull.submit([])
    pull.repository.commit({"app.py": NEW + "more = 1\n"})
    pull.push()
    with refused("changed_since"):
        pull.site.approve(held)
    assert pull.writes == []


def test_a_held_review_outlasts_another_agents_review(pull):
    pull.offer_to_agents(ASK)
    first, second = pull.submit([BLOCKING]), pull.post([ADVISORY], "--agent", "second", status=3)
    for held in (second, first):
        pull.site.approve(held)
    assert len(pull.comments()) == 2


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"gated": {"verdict": "APPROVE"}}, "invalid"),
        ({"approve": True}, "invalid"),
        ({"api_url": "http://127.0.0.1:1"}, "invalid"),
        ({"commit": "../../user"}, "invalid"),
        ({"pull_request": "{origin}/author/../pull/1"}, "invalid"),
        ({"pull_request": "{origin}/stranger/shop/pull/1"}, "not_allowed"),
        ({"pull_request": "{origin}/prefix/author/shop/pull/1"}, "not_allowed"),
    ],
)
def test_an_agent_cant_bring_a_verdict_or_steer_the_token(on_github, arguments, code):
    on_github.offer_to_agents()
    given = {
        name: value.format(origin=on_github.origin) if isinstance(value, str) else value
        for name, value in arguments.items()
    }
    with refused(code):
        on_github.submit([ADVISORY], **given)
    assert on_github.asked == []


def test_the_tool_is_offered_only_with_a_forge_and_never_approves_what_it_cant_read(on_github):
    assert not on_github.site.app.gate.has_tool("submit_review")
    on_github.offer_to_agents(settings="approve = true")
    assert on_github.submit(["Looks fine, mostly."])["verdict"] == "HOLD_FOR_HUMAN"
    assert on_github.submit([])["review"]["state"] == "APPROVE"
