"""The second pass, by a command and by a model."""

import json

import pytest

from tests.support.models import Call, question_in
from tests.support.pulls import ADVISORY, BLOCKING
from tests.support.recordings import printing

CITATION = {"path": "app.py", "line": 4, "quote": "value_4 = compute(4)"}
REFUTED = {"conclusion": "refuted", "reason": "The cart is never empty.", "citations": [CITATION]}


@pytest.mark.parametrize(
    ("answer", "status", "outcome", "severity"),
    [
        ({"conclusion": "confirmed"}, 1, "kept", "blocking"),
        ({"conclusion": "Plausible", "reason": "The caller isn't shown."}, 0, "kept", "advisory"),
        (REFUTED, 0, "set_aside", "blocking"),
        (f"I checked it.\n```json\n{json.dumps(REFUTED)}\n```", 0, "set_aside", "blocking"),
        ({"type": "result", "subtype": "success", "result": json.dumps(REFUTED)}, 0, "set_aside", "blocking"),
    ],
)
def test_code_applies_the_answer(project, answer, status, outcome, severity):
    report = project.review("--command", printing([BLOCKING]), "--validator", printing(answer), status=status)
    assert [(one["outcome"], one["severity"]) for one in report["findings"]] == [(outcome, severity)]
    assert report["warnings"] == []


@pytest.mark.parametrize(
    ("validator", "why"),
    [
        (printing(REFUTED | {"citations": [CITATION | {"quote": "if count == 0: return"}]}), "isn't at app.py:4"),
        (printing(REFUTED | {"citations": []}), "without citing"),
        (printing(REFUTED | {"citations": ["app.py:4"]}), "needs a path"),
        (printing(REFUTED | {"id": "another"}), "no JSON object"),
        (printing([REFUTED, {"conclusion": "confirmed"}]), "disagree"),
        (printing({"conclusion": "fine"}), "'fine'"),
        (printing(json.dumps(REFUTED)[:-5]), "cut short"),
        (f"{printing(REFUTED)}; exit 1", "status 1"),
        ("true", "printed nothing"),
    ],
)
def test_a_validator_that_fails_leaves_the_finding_as_it_was(project, validator, why):
    report = project.review("--command", printing([BLOCKING]), "--validator", validator, status=1)
    assert [(one["outcome"], one["validation"]) for one in report["findings"]] == [("kept", None)]
    assert [why in warning for warning in report["warnings"]] == [True]


def test_a_validator_that_fails_doesnt_hold_a_review_that_has_no_blocker(project):
    report = project.review("--command", printing([ADVISORY]), "--validator", "exit 1", status=0)
    assert ["unvalidated" in warning for warning in report["warnings"]] == [True]


def test_it_gets_each_posted_finding_with_its_code_and_cant_add_one(project):
    findings = [ADVISORY, BLOCKING | {"line": 20, "quote": "value_20 = compute(20)"}]
    answer = {"conclusion": "confirmed", "severity": "blocking", "findings": [BLOCKING]}
    report = project.review("--command", printing(findings), "--validator", f"cat >> in; {printing(answer)}", status=0)
    given = json.loads((project.folder / "in").read_text())
    assert (given["finding"]["line"], " 6 | +cursor" in given["code"], len(report["findings"])) == (6, True, 2)


def test_a_model_may_refute_from_a_file_that_it_looked_up_and_its_use_is_counted(project, model, tmp_path):
    project.start({"cart.py": "assert count > 0\n"})
    refutation = REFUTED | {"citations": [{"path": "cart.py", "line": 1, "quote": "assert count > 0"}]}
    model.reply = lambda last: refutation if "1 | assert" in last else Call("read_file", {"path": "cart.py"})
    options = ("--command", printing([BLOCKING]), "--validator", "local", "--base-url", model.url)
    ran = project.invoke(*options, "--out", tmp_path / "audit", status=0)
    assert BLOCKING["message"] in question_in(model.asked[0])
    assert "The validator refuted it, citing cart.py:1: The cart is never empty." in ran.stdout
    assert json.loads((tmp_path / "audit/run.json").read_text())["usage"]["input_tokens"] == 2000
    assert "spending limit" in project.review(*options, "--max-tokens", 10, status=1)["warnings"][0]


def test_the_settings_choose_its_prompt_and_which_findings_it_sees(project):
    validator = f'cat "$CHECKREIN_PROMPT_FILE" >> seen; {printing(REFUTED)}'
    settings = f"""
        [validator]
        command = {json.dumps(validator)}
        prompt = "check.md"
        max_findings = 1
        [[reviewers]]
        command = {json.dumps(printing([ADVISORY, BLOCKING]))}
        [[reviewers]]
        command = "echo app.py:6:1: error: Runs a shell."
        linter = true
        skip_validation = true
    """
    project.commit({".checkrein/review.toml": settings, ".checkrein/check.md": "Be sceptical."})
    report = project.review(status=1)
    assert [one["rule"] for one in report["findings"]] == ["traces", "refuted", "traces"]
    assert report["warnings"] == ["The validator's max_findings left 1 finding unvalidated."]
    assert (project.folder / "seen").read_text().startswith("Be sceptical.")


def test_a_validators_command_is_refused_beside_a_forks_secrets(project, model, monkeypatch):
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")
    options = ("--model", "local", "--base-url", model.url, "--validator", "./check.sh")
    assert "fork's code" in project.review(*options, status=2)["message"]
