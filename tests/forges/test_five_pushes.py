"""One pull request over five pushes, with a scripted model. It proves the machinery, not any model's judgement."""

import json
import re

import pytest

from tests.support.models import model_server, question_in
from tests.support.pulls import ADVISORY, BLOCKING, FIXED, OLD, SHELL
from tests.support.recordings import printing

NIT = ADVISORY | {"line": 49, "message": "A named constant would read better here."}
INJECTION = {"path": "search.py", "line": 1, "severity": "blocking", "message": "The term is spliced into the SQL."}
SHELL_REWORDED = SHELL | {"message": "Anyone could execute arbitrary programs this way."}


@pytest.fixture
def review(pull, tmp_path):
    """The three steps of a CI job. The model reports these findings, and calls the earlier one `gone` gone."""
    history, audit = str(tmp_path / "history.json"), str(tmp_path / "audit")

    def review(*findings, gone=None, validator=None, status):
        pull.site.cli("review", "history", "--pr", pull.url, "--out", history)

        def reply(question):
            ids = [re.search(r"\b[0-9a-f]{6}-\d+", line) for line in question.splitlines() if gone and gone in line]
            return {"findings": findings, "earlier": [{"id": one[0], "status": "gone"} for one in ids if one]}

        model.reply = reply
        change = ("--root", str(pull.repository.folder), "--base", "origin/main", "--history", history)
        asked = ("--model", "scripted", "--base-url", model.url, "--out", audit, "--json")
        asked += ("--validator", printing(validator)) if validator else ()
        report = json.loads(pull.site.cli("review", "run", *change, *asked, status=status).stdout)
        posted = pull.site.cli_json("review", "post", "--pr", pull.url, "--from", audit, "--approve")
        assert (posted["verdict"], pull.blocks()) == (report["verdict"], status == 1)
        return question_in(model.asked[-1])

    with model_server() as model:
        yield review


@pytest.mark.full
def test_a_person_fixes_disputes_rebases_and_ignores(pull, review):
    def summary():
        [body] = pull.summaries()
        return dict(re.findall(r"\*\*(\w+) \((\d+)\)\*\*", body))

    # The first push has two blockers and a piece of advice.
    review(BLOCKING, SHELL, ADVISORY, status=1)
    _, on_shell, _ = pull.comments()

    # The second fixes one. Advice on code already seen isn't posted, and silence about the same code lifts nothing.
    pull.change(FIXED)
    assert BLOCKING["message"] in review(SHELL, NIT, gone=BLOCKING["message"], status=1)
    review(status=1)
    assert (summary(), len(pull.comments())) == ({"Open": "2", "Fixed": "1"}, 3)
    assert "1 finding must be dealt with" in pull.summaries()[0]

    # With the third, the other blocker is disputed, and a new file brings a new one.
    pull.reply(on_shell, "The command is a constant.")
    pull.resolve(on_shell)
    pull.repository.commit({"search.py": 'rows = query("SELECT * FROM items WHERE name = " + term)\n'})
    pull.push()
    assert "The command is a constant." in review(SHELL_REWORDED, INJECTION, status=1)
    assert (summary(), len(pull.comments())) == ({"Open": "2", "Fixed": "1", "Dismissed": "1"}, 5)
    assert "Dismissed by maintainer" in pull.summaries()[0]

    # The fourth is a rebase that shifts every line, and changes nothing else.
    pull.rebase({"app.py": OLD.replace("value_15 =", "import os\nimport sys\nvalue_15 =")})
    review(SHELL_REWORDED | {"line": 51}, NIT | {"line": 51}, status=1)
    assert (summary(), len(pull.comments())) == ({"Open": "2", "Fixed": "1", "Dismissed": "1"}, 5)

    # The fifth fixes the last blocker. Nobody ever answers the advice.
    pull.repository.commit({"search.py": 'rows = query("SELECT * FROM items WHERE name = ?", term)\n'})
    pull.push()
    review(status=0)
    assert (summary(), pull.reviews()[-1].state) == ({"Open": "1", "Fixed": "2", "Dismissed": "1"}, "approval")

    pull.close_it()
    feedback = pull.site.cli("eval", "feedback", "--pr", pull.url).stdout
    assert re.search(r"^all +2 \(50%\) +1 \(25%\) +1 \(25%\) +0 +0$", feedback, re.MULTILINE), feedback


@pytest.mark.parametrize("kind", ["github"])
@pytest.mark.parametrize(
    ("conclusion", "findings"), [("refuted", []), ("refuted", [BLOCKING]), ("plausible", [BLOCKING])]
)
def test_the_validator_lifts_a_block_from_the_same_code(pull, review, conclusion, findings):
    pull.post([BLOCKING])
    citation = {"path": "app.py", "line": 4, "quote": "value_4 = compute(4)"}
    review(
        *findings, validator={"conclusion": conclusion, "reason": "It is guarded.", "citations": [citation]}, status=0
    )
    assert ("**Refuted (1)**" if conclusion == "refuted" else "- Advisory") in pull.summaries()[0]
    assert len(pull.comments()) == 1
