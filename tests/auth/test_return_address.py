import html
import re

import pytest


@pytest.mark.parametrize("how", ["token", "link"])
def test_signing_in_returns_to_the_address_that_was_asked_for(sqlite_site, how):
    browser, asked = sqlite_site.http(), "/?agent=a%26b&kind=mute"
    [carried] = re.findall(r'name="next" value="(.*?)"', browser.get(asked).text)
    if how == "link":
        answer = browser.get(f"/sign-in?code={sqlite_site.app.sign_ins.new_link_code('ada')}")
    else:
        form = {"token": sqlite_site.app.tokens.add("ada", "approver"), "next": html.unescape(carried)}
        answer = browser.post("/sign-in", data=form, headers={"Origin": sqlite_site.url})
    assert answer.headers["location"] == asked


def test_signing_in_never_leads_to_another_site(sqlite_site):
    browser = sqlite_site.http()
    for address in ("https://other.example", "//other.example", "/\\other.example", "/\t/other.example", "/sign-out"):
        answer = browser.get("/sign-in", params={"code": sqlite_site.app.sign_ins.new_link_code("a"), "next": address})
        assert answer.headers["location"] == "/"
