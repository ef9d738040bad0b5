import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from checkrein.cli.main import main
from tests.support.site import COMMAND

OLD = "import os\n" + "".join(f"value_{number} = {number}\n" for number in range(2, 30))
NEW = OLD.replace("value_2 = 2\n", "import sys\n").replace("value_15 = 15\n", "").replace("value_29 = 29", "last = 0")
FINDINGS = [
    {"id": "moved", "path": "pkg/app.py", "line": 4, "severity": "high", "message": "Unused.", "quote": "import sys"},
    {"id": "aside", "path": "pkg/app.py", "line": 2, "severity": "high", "message": "Old.", "quote": "import os"},
    {"id": "left", "path": "pkg/app.py", "line": 15, "side": "LEFT", "severity": "nit", "message": "Needed."},
]


@pytest.fixture
def review(repository, monkeypatch):
    repository.commit({"pkg/app.py": OLD, "app.py": "x = 1\n"})
    repository.git("checkout", "-q", "-b", "feature")
    repository.commit({"pkg/app.py": NEW})
    repository.git("config", "color.ui", "always")
    monkeypatch.chdir(repository.root)

    def review(*arguments, findings=FINDINGS, status=1):
        text = findings if isinstance(findings, str) else json.dumps(findings)
        options = ["--findings", "-"] if arguments[0] == "gate" else []
        result = CliRunner().invoke(
            main, ["review", arguments[0], "--base", "main", *options, *arguments[1:]], input=text
        )
        assert result.exit_code == status, result.output
        return result.output

    return review


def test_json_has_every_finding_and_the_audit_has_each_move(review, tmp_path):
    report = json.loads(review("gate", "--format", "json", "--out", tmp_path / "audit"))
    assert [(one["id"], one["outcome"], one["line"], one["side"], one["from"]) for one in report["findings"]] == [
        ("moved", "moved", 2, "RIGHT", 4),
        ("aside", "set_aside", 2, "RIGHT", None),
        ("left", "kept", 15, "LEFT", None),
    ]
    audit = {path.name: json.loads(path.read_text()) for path in (tmp_path / "audit").glob("*.json")}
    assert audit["report.json"] == report
    assert [(move["from"], move["to"], move["rule"], move["distance"]) for move in audit["snapped.json"]] == [
        (4, 2, "quote", 2)
    ]
    assert audit["set_aside.json"] == [report["findings"][1]]


def test_text_shows_each_finding_under_its_code(review):
    text = review("gate")
    assert "      2 +import sys\n      > Unused.\n        Moved from line 4." in text
    assert "REQUEST_CHANGES (1 kept, 1 moved, 1 set aside)" in text


@pytest.mark.parametrize("form", ["sarif", "rdjson"])
def test_formats_for_tools_hold_what_is_posted_and_can_be_read_back(review, form):
    again = json.loads(review("gate", "--json", findings=review("gate", "--format", form)))
    assert [(one["line"], one["severity"]) for one in again["findings"]] == [(2, "blocking"), (15, "advisory")]


def test_a_findings_text_stays_text(review):
    message = "100%\n::error::x \x1b[2J ![a](http://x.invalid/i.png) <img> @team `a<b`"
    findings = [FINDINGS[0] | {"id": "a,b:c", "message": message}]
    annotation, _ = review("gate", "--format", "github", findings=findings).splitlines()
    assert annotation.startswith(
        "::error file=pkg/app.py,title=Checkrein%3A a%2Cb%3Ac,line=2,endLine=2::100%25%0A::error"
    )
    markdown = review("gate", "--format", "markdown", findings=findings)
    assert not [active for active in ("![a](", "<img>", "@team", "\x1b") if active in markdown]
    assert "<code>a\\<b</code>" in markdown
    assert "\x1b" not in review("gate", findings=findings)


@pytest.mark.parametrize("folder", [".", "pkg"])
@pytest.mark.parametrize("form", ["concise", "full", "sarif", "rdjson"])
def test_a_real_linter_is_filtered_and_never_moved(review, monkeypatch, folder, form):
    monkeypatch.chdir(folder)
    ruff = [
        sys.executable,
        "-m",
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--select=F401",
        f"--output-format={form}",
    ]
    output = subprocess.run(ruff, capture_output=True, text=True).stdout
    report = json.loads(review("gate", "--json", "--block-on", "warning", findings=output))
    assert [(one["path"], one["line"], one["outcome"]) for one in report["findings"]] == [
        ("pkg/app.py", 1, "set_aside"),
        ("pkg/app.py", 2, "kept"),
    ]


def test_only_a_linters_errors_block_by_default(review):
    review("gate", findings="pkg/app.py:2:1: warning: unused\npkg/app.py:2:1: F401 unused\nFound 2 errors.", status=0)
    review("gate", findings="pkg/app.py:2: error: Name is not defined  [name-defined]", status=1)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--base", "nowhere"], "nowhere"),
        (["--base=--output=x"], "--output"),
        (["--root", "missing"], "missing"),
        (["--diff", "app.py"], "either"),
    ],
)
def test_bad_usage_exits_with_2(review, arguments, named):
    assert named in review("gate", *arguments, status=2)


def test_the_numbered_diff_has_true_numbers(review):
    assert " 2 | +import sys\n" in review("prepare", status=0)
    assert "15 | -value_15 = 15\n15 |  value_16 = 16\n" in review("prepare", status=0)


@pytest.mark.parametrize("side", ["RIGHT", "LEFT"])
def test_the_written_lookup_agrees_with_the_gate_on_every_line(review, tmp_path, side):
    review("prepare", "--out", tmp_path / "prepared", status=0)
    file = json.loads((tmp_path / "prepared/provenance.json").read_text())["files"]["pkg/app.py"]
    lines = range(1, 70)
    findings = [{"path": "pkg/app.py", "line": line, "side": side, "severity": "high", "message": ""} for line in lines]
    report = json.loads(review("gate", "--json", "--anchoring", "snap", findings=findings))
    looked_up = [line if line in file["changed"][side] else file["snap"][side].get(str(line)) for line in lines]
    assert looked_up == [None if one["outcome"] == "set_aside" else one["line"] for one in report["findings"]]
    assert ("overflow" in {one["rule"] for one in report["findings"]}) == (side == "RIGHT")


def test_the_gate_imports_none_of_the_servers_libraries(review):
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "review", "gate", "--base", "main", "--findings", "-"]
    done = subprocess.run(command, input=json.dumps(FINDINGS), capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "click" in imported) == (1, True)
    assert not imported & {"sqlalchemy", "pydantic", "fastapi", "mcp", "rich", "msgspec"}
