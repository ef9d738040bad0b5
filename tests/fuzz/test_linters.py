"""What real linters and coding agents printed, and the other answers that a review reads."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from checkrein.errors import BadInput
from checkrein.review.findings.earlier import read_follow_ups
from checkrein.review.findings.validations import read_validation
from checkrein.review.rereview.history import EarlierFinding, ReviewHistory, parse_history
from tests.fuzz.fuzzing import altered, approves, damaged, fuzz, gated, promptly, values
from tests.fuzz.test_findings import FRAGMENTS, NAMES, is_understood

RECORDED = Path(__file__).parents[1] / "review" / "recorded"
DIFF = (RECORDED / "project.diff").read_text()
OUTPUTS = [
    output
    for file in sorted(RECORDED.glob("*/*.json"))
    for run in json.loads(file.read_text()).values()
    if (output := run["stdout"] or run["stderr"])
]
XML = ["<", ">", "</file>", '<error line="', "&#0;", "&a;", '<!DOCTYPE a [<!ENTITY a "b">]>', "<![CDATA[", "\x1b[31m"]
VALUES = values([*NAMES, "messages", "spans", "text", "uri"], st.sampled_from(["app.py", "error", "file://["]))
CITATION = {"path": "app.py", "line": 3, "quote": "ratio = 0", "side": "LEFT"}
VALIDATION = {"id": "a", "conclusion": "refuted", "reason": "It can't be 0.", "citations": [CITATION]}
HISTORY = json.loads(ReviewHistory(findings=[EarlierFinding(id="a", path="app.py", line=3)]).to_json())


def _documents(output):
    """Its one JSON value, or one for each line."""
    for parts in ([output], output.splitlines()):
        with suppress(ValueError):
            return [json.loads(part) for part in parts]
    return None


DAMAGED = damaged(st.sampled_from(OUTPUTS), FRAGMENTS + XML) | altered(
    st.sampled_from(list(filter(None, map(_documents, OUTPUTS)))), VALUES
).map(lambda documents: "\n".join(map(json.dumps, documents)))


@fuzz
@given(DAMAGED)
def test_any_report_is_refused_or_reported(output):
    report = gated(DIFF, output)
    assert not approves(report) or is_understood(report)


@fuzz
@given(st.sampled_from(OUTPUTS), DAMAGED)
def test_any_baseline_is_refused_or_only_takes_findings_away(output, baseline):
    with_it = gated(DIFF, output, base_findings=baseline)
    assert with_it is None or len(with_it.decisions) <= len(gated(DIFF, output).decisions)


@fuzz
@given(altered(st.just(VALIDATION), VALUES).map(json.dumps) | damaged(st.just(json.dumps(VALIDATION)), FRAGMENTS))
def test_a_validators_answer_is_refused_or_has_a_conclusion_that_it_wrote(answer):
    with promptly(), suppress(BadInput):
        assert all(status in answer for _, status in read_follow_ups(answer.replace("citations", "earlier")))
        assert read_validation(answer, "a").conclusion in answer.lower()


@fuzz
@given(altered(st.just(HISTORY), VALUES).map(json.dumps) | damaged(st.just(json.dumps(HISTORY)), FRAGMENTS))
def test_a_history_is_refused_or_can_be_written_again(text):
    with promptly(), suppress(BadInput):
        history = parse_history(text)
        assert msgspec.json.decode(history.to_json(), type=ReviewHistory) == history
