import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium isn't installed (on Debian: apt install chromium)")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium, sqlite_site):
    """Signs someone in. A script error or a breach of the content policy fails the test."""
    contexts, errors = [], []

    def open_page(name="operator", **options):
        contexts.append(chromium.new_context(base_url=sqlite_site.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(f"/sign-in?code={sqlite_site.app.sign_ins.new_link_code(name)}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
