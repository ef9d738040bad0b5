"""What works in the checkout works from a wheel."""

import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import pytest
import tomli_w
from playwright.sync_api import expect

from tests.install.installation import ROOT, pip
from tests.support.npm import program
from tests.support.pulls import BLOCKING, NEW, OLD
from tests.support.repository import Repository

pytestmark = pytest.mark.timeout(900)  # The first to run downloads every dependency.


def files_under(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found if not path.name.startswith(".")}


@pytest.fixture
def checkout(tmp_path):
    repository = Repository(tmp_path / "shop")
    repository.commit({"app.py": OLD})
    repository.commit({"app.py": NEW})
    return repository.folder


def test_the_wheel_ships_every_file_of_the_package(installation):
    assert files_under(installation.package) == files_under(ROOT / "src" / "checkrein")


def test_a_git_url_installs_the_same_files(installation, tmp_path):
    source = Repository(tmp_path / "source")
    shutil.copytree(ROOT / "src", source.folder / "src")
    source.commit(
        {name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore")}
    )
    pip("install", "--no-deps", "--no-compile", "--target", tmp_path / "target", f"git+{source.folder.as_uri()}")
    assert files_under(tmp_path / "target" / "checkrein") == files_under(installation.package)
    assert (tmp_path / "target" / "bin" / "checkrein").exists()


def test_the_demo_serves_a_page_on_which_undo_works(installation, chromium):
    with installation.start("demo", stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(found[0] for line in demo.stdout if (found := re.search(r"http\S+/sign-in\S+", line)))
            with chromium.new_context() as browser:
                page, statuses = browser.new_page(), {}
                page.set_default_timeout(120_000)
                page.on("response", lambda response: statuses.update({response.url: response.status}))
                page.goto(link)
                page.get_by_role("listitem").filter(has_text="1,204 updated").get_by_role("button", name="Undo").click()
                expect(page.get_by_text("undone by")).to_be_visible(timeout=120_000)
        finally:
            demo.terminate()
    static = {url.rpartition(".")[2]: status for url, status in statuses.items() if "/static/" in url}
    assert (static["css"], static["js"], demo.returncode) == (200, 200, 0)


def test_the_viewer_draws_itself_in_a_terminal_and_quits(installation):
    installation.run("tokens", "add", "triage", "--role", "agent")
    ours, theirs = pty.openpty()
    with installation.start("viewer", stdin=theirs, stdout=theirs, stderr=theirs) as viewer:
        os.close(theirs)
        drawn, has_quit = b"", False
        try:
            with suppress(OSError):  # Linux's way of saying that the other end has closed.
                while chunk := os.read(ours, 65536):
                    drawn += chunk
                    if b"Agent changes are" in drawn and not has_quit:
                        has_quit = os.write(ours, b"q")
            assert (viewer.wait(120), has_quit) == (0, 1), drawn.decode(errors="replace")
        finally:
            viewer.kill()
            os.close(ours)


def test_a_reviewer_gets_the_shipped_prompt_and_its_finding_is_gated(installation, checkout, tmp_path):
    findings, prompt = tmp_path / "findings.json", tmp_path / "prompt.txt"
    findings.write_text(json.dumps([BLOCKING | {"line": 12, "quote": "ratio = total / count"}]))
    options = ("--base", "HEAD~", "--format", "json")
    report = json.loads(installation.run("review", "gate", *options, "--findings", findings, cwd=checkout, status=1))
    assert [(finding["outcome"], finding["line"]) for finding in report["findings"]] == [("moved", 5)]
    reviewer = f'cp "$CHECKREIN_PROMPT_FILE" {prompt} && cat {findings}'
    assert "REQUEST_CHANGES" in installation.run(
        "review", "run", *options, "--command", reviewer, cwd=checkout, status=1
    )
    assert (installation.package / "reviewers" / "prompt.md").read_text().strip() in prompt.read_text()


def test_a_shipped_recipe_covers_its_server(installation, tmp_path):
    files = {"command": [program("mcp-server-filesystem"), str(tmp_path)], "recipes": "filesystem"}
    (tmp_path / "checkrein.toml").write_text(tomli_w.dumps({"upstreams": {"files": files | {"timeout_seconds": 600}}}))
    assert re.search(
        r"edit_file\s+undoable", installation.run("--config", "checkrein.toml", "upstreams", "check", "files")
    )


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("postgres", ["changes", "--store", "postgresql:///checkrein"]),
        ("postgres", ["databases", "attach", "shop", "--config", "../shop.toml"]),
        ("models", ["review", "run", "--base", "HEAD~", "--model", "openai:any"]),
        ("stats", ["eval", "ab", ROOT / "corpus", ROOT / "examples/ab/off.toml", ROOT / "examples/ab/snap.toml"]),
    ],
)
def test_a_missing_extra_is_named_with_the_command_that_installs_it(
    installation, checkout, model, monkeypatch, extra, arguments
):
    # Should an extra be there after all, nothing but this test's own folder and server is reached.
    monkeypatch.setenv("PGHOST", str(checkout))
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    urls = {name: f"postgresql://{name}@/shop" for name in ("url", "read_url")}
    (checkout.parent / "shop.toml").write_text(tomli_w.dumps({"databases": {"shop": urls | {"tables": ["orders"]}}}))
    output = installation.run(*arguments, cwd=checkout, status=4)
    assert f"needs the {extra} extra" in output
    assert re.search(rf"pip install .*\[{extra}\]", output)
    assert "Traceback" not in output
