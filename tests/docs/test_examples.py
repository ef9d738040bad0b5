"""The manual's examples are read by what would read them in use."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import trustme
import yaml

from checkrein.app.config import load_config
from checkrein.evals.ab.arms import ArmConfig
from checkrein.evals.corpus import read_case
from checkrein.review.findings.reader import read_findings
from checkrein.reviewers.config import ReviewConfig
from checkrein.targets.upstream.recipes.format import load_recipe
from checkrein.validation import read_toml
from tests.contract.subjects import EXAMPLE
from tests.docs.command_tree import parsed
from tests.docs.pages import blocks
from tests.support.repository import Repository

OTHER_TOML = {
    "recipes.md": lambda path: load_recipe(path.name, path.parent),
    "reviewers.md": lambda path: read_toml(ReviewConfig, path, "The file"),
    "evals.md": lambda path: read_toml(ArmConfig, path, "The arm"),
}


@pytest.fixture
def saved(block, tmp_path):
    path = tmp_path / "example.txt"
    path.write_text(block.text)
    return path


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Its last commit adds line 7 of app/db.py."""
    project = Repository(tmp_path / "project")
    lines = [f"step_{number}()\n" for number in range(1, 51)]
    project.commit({"app/db.py": "".join(lines[:6] + lines[7:])})
    project.commit({"app/db.py": "".join(lines)})
    monkeypatch.chdir(project.folder)
    return project


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_toml_is_a_whole_file_that_is_accepted(block, saved, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.syspath_prepend(EXAMPLE.with_name("flags"))
    (tmp_path / "flags").mkdir()
    trustme.CA().cert_pem.write_to_path(tmp_path / "private-ca.pem")
    assert OTHER_TOML.get(block.page.name, load_config)(saved).model_fields_set


@pytest.mark.parametrize("block", blocks("json"), ids=str)
def test_json_is_what_is_read_or_written(block, saved, request):
    value = json.loads(block.text)
    if "mcpServers" in value:
        assert [parsed(server["args"]) for server in value["mcpServers"].values()] == [("mcp",)]
    elif "expected" in value:
        assert read_case(saved).case.id == value["id"]
    elif "severity" in value:
        [finding] = read_findings(block.text, ["error"])
        assert (finding.path, finding.line, finding.quote) == (value["path"], value["line"], value["quote"])
    elif "files" in value:
        request.getfixturevalue("project")
        request.getfixturevalue("sqlite_site").cli("review", "prepare", "--base", "HEAD~", "--out", "prepared")
        assert json.loads(Path("prepared/provenance.json").read_text()) == value


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
@pytest.mark.full
def test_yaml_is_accepted_by_its_service(block, saved):
    value = yaml.safe_load(block.text)
    if "receivers" in value:
        saved.write_text(yaml.safe_dump({"route": {"receiver": value["receivers"][0]["name"]}} | value))
        command = ["amtool", "check-config"]
    elif "scrape_configs" in value:
        command = ["promtool", "check", "config", "--syntax-only"]
    else:
        return
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} isn't installed (on Debian: apt install prometheus prometheus-alertmanager)")
    done = subprocess.run([*command, saved], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_runs(block, project):
    done = subprocess.run([sys.executable, "-c", block.text], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
