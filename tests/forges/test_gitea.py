"""What only Gitea does, and how a review looks there."""

import pytest
from playwright.sync_api import expect

from tests.support.pulls import ADVISORY, BLOCKING, REMOVED

pytestmark = pytest.mark.full

HOSTILE = [
    "See [[{url}/pixel.png]] and [[[{url}/pixel.png]]], as in #1.",
    "Ask @colleague and `@colleague`, or ` @colleague.",
    "![pixel]({url}/pixel.png) <img src='{url}/pixel.png'> [![x][1]][1]\n\n[1]: {url}/pixel.png",
    "```\ncode @colleague\n````\n![pixel]({url}/pixel.png) @colleague",
    "````html\n```\n<img src='{url}/pixel.png'>",
    "\\![pixel]({url}/pixel.png) \\<img src='{url}/pixel.png'> &#64;colleague",
]


def test_in_a_browser_each_comment_sits_under_its_line_and_text_stays_text(on_gitea, chromium):
    hostile = [ADVISORY | {"line": 49, "message": text.format(url=on_gitea.origin)} for text in HOSTILE]
    on_gitea.post([BLOCKING | {"line": 11, "quote": "ratio = total / count"}, ADVISORY, REMOVED, *hostile])
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(f"{on_gitea.server.url}/{on_gitea.path}/files")
        for finding, code in [(BLOCKING, "total / count"), (ADVISORY, "connection.cursor()"), (REMOVED, "value_30")]:
            row = page.locator("tr.add-comment", has_text=finding["message"])
            expect(row.locator("xpath=preceding-sibling::tr[1]")).to_contain_text(code)
        comments = page.locator(".comment-body .markup")
        expect(comments).to_have_count(9)
        expect(comments.locator("img, a.mention, a.ref-issue, a[href$='/colleague']")).to_have_count(0)
        expect(comments.filter(has_text="checkrein remark")).to_have_count(0)
    notified = [one["subject"]["html_url"] for one in on_gitea.server.api("GET", "notifications", login="colleague")]
    assert not any(url.endswith(on_gitea.path) for url in notified)


def test_a_draft_that_a_failed_post_left_is_removed_and_a_persons_is_kept(on_gitea):
    [request] = on_gitea.post([BLOCKING], "--dry-run")["requests"]
    reviews = f"repos/{on_gitea.path}/reviews"
    on_gitea.server.http.post(
        f"api/v1/{reviews}",
        json=request["body"] | {"event": "COMMENT", "commit_id": "a" * 40},
        headers={"Authorization": f"Bearer {on_gitea.token('bot')}"},
    )
    assert [review.state for review in on_gitea.reviews()] == ["draft"]
    on_gitea.post([BLOCKING])
    assert ([review.state for review in on_gitea.reviews()], len(on_gitea.comments())) == (["block"], 1)
    on_gitea.server.api("POST", reviews, {"event": "PENDING", "body": "Half a thought."}, login="bot")
    assert "unsent review" in on_gitea.post([BLOCKING | {"line": 49}], status=1)["message"]
