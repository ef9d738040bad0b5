import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz.fuzzing import altered, approves, damaged, fuzz, gated, values
from tests.fuzz.samples import ADVISORY, ANSWERS, APP, BLOCKING, DOCUMENTS, JSON_ANSWERS

FRAGMENTS = [
    *("[", "]", "{", "}", '"', ",", ":", "\n", " ", "\\", "`", "[]", "{}", "null", "1e999", "9", "\\ud800", '{"a":'),
    *("```\n", "```json\n", "```python\n", '{"findings":', "app.py:3:", " --> ", "severity: ", "a b ", "error[", "| "),
]
NAMES = [
    *("findings", "finding", "runs", "results", "diagnostics", "location", "range", "start", "end", "line", "row"),
    *("path", "filename", "severity", "message", "quote", "code", "side", "type", "id", "error", "status", "anchor"),
]
VALUES = values(NAMES, st.sampled_from(["app.py", "app.py:3", "3-4", "LEFT", "advisory", "error", "//[", "file"]))


def is_understood(report):
    return all(one.finding.problem is None and one.finding.severity != "unknown" for one in report.decisions)


@pytest.mark.parametrize("answer", ANSWERS, ids=range(len(ANSWERS)))
def test_the_samples_are_understood(answer):
    report = gated(APP, answer)
    assert (report.verdict, is_understood(report)) == ("REQUEST_CHANGES", True)


@fuzz
@given(damaged(st.sampled_from(ANSWERS), FRAGMENTS) | st.binary())
def test_any_text_is_refused_or_reported(answer):
    report = gated(APP, answer)
    assert not approves(report) or is_understood(report)


@fuzz
@given(altered(st.sampled_from(DOCUMENTS), VALUES) | st.lists(VALUES, max_size=3))
def test_any_document_is_reported_alike_as_text_and_parsed(document):
    parsed, as_text = gated(APP, document), gated(APP, json.dumps(document))
    assert not approves(parsed) or is_understood(parsed)
    assert approves(parsed) or not approves(as_text)


@fuzz
@given(st.lists(VALUES, max_size=2), st.lists(VALUES, max_size=2), st.sampled_from(["list", "lines", "wrapped"]))
def test_nothing_beside_a_blocking_finding_hides_it(before, after, form):
    items = [*before, BLOCKING, *after]
    answer = {"list": json.dumps(items), "lines": "\n".join(map(json.dumps, items))}.get(form, {"findings": items})
    assert not approves(gated(APP, answer))


@fuzz
@given(damaged(st.just(json.dumps([ADVISORY, BLOCKING], indent=1)), FRAGMENTS, floods=False))
def test_broken_json_with_a_blocking_finding_in_it_is_never_approved(answer):
    try:
        json.loads(answer, strict=False)
    except ValueError:
        assert '"severity": "blocking"' not in answer or not approves(gated(APP, answer))


@pytest.mark.parametrize("answer", JSON_ANSWERS, ids=range(len(JSON_ANSWERS)))
def test_an_answer_that_is_cut_anywhere_is_never_approved(answer):
    assert [answer[:end] for end in range(len(answer)) if approves(gated(APP, answer[:end]))] == []
