"""A scripted reviewer. It knows the corpus's findings, and reports them as carelessly as a model might."""

import json
import os
import random
import sys
from pathlib import Path

CORPUS = Path(__file__).parents[2] / "corpus"

FINDS_A_DEFECT = 0.85
REMARKS_ON_OLD_CODE = 0.6
QUOTES = 0.6
MISCOUNTS = {"none": 0.4, "counts the diff's text": 0.4, "slips by up to three": 0.2}


def case_of(diff):
    cases = (json.loads(path.read_text()) for path in CORPUS.rglob("*.json"))
    return next(case for case in cases if case["diff"] == diff)


def line_in_diff_text(diff, path, side, line):
    """Counted from the top of the file's part of the diff. None if the diff doesn't show that line."""
    section = next(part for part in diff.split("diff --git ") if f" b/{path}\n" in part)
    number = None
    for row, text in enumerate(section.splitlines(), 1):
        if text.startswith("@@"):
            number = abs(int(text.split()[1 if side == "LEFT" else 2].partition(",")[0]))
        elif number is not None and text[:1] != ("+" if side == "LEFT" else "-"):
            if number == line:
                return row
            number += 1
    return None


def true_line(finding, described):
    file = Path(finding["path"])
    if finding.get("side") == "LEFT" or not file.exists():
        return finding["line"]
    lines = enumerate(file.read_text().splitlines(), 1)
    return next((n for n, text in lines if "quote" in finding and finding["quote"] in text), described["lineStart"])


def review(diff, chance):
    case = case_of(diff)
    for kind, likelihood in [("mustCatchSpecs", FINDS_A_DEFECT), ("mustNotFlagSpecs", REMARKS_ON_OLD_CODE)]:
        for described in case["live"].get(kind, []):
            finding = next(one["finding"] for one in case["findings"] if one["finding"]["id"] == described["key"])
            if chance.random() > likelihood:
                continue
            line = true_line(finding, described)
            [miscount] = chance.choices(list(MISCOUNTS), list(MISCOUNTS.values()))
            if miscount == "counts the diff's text":
                line = line_in_diff_text(diff, finding["path"], finding.get("side"), line) or line
            elif miscount == "slips by up to three":
                line = max(1, line + chance.choice([-3, -2, -1, 1, 2, 3]))
            yield finding | {"line": line} | ({} if chance.random() < QUOTES else {"quote": None})


if __name__ == "__main__":
    print(json.dumps(list(review(sys.stdin.read(), random.Random(os.environ.get("CHECKREIN_SEED"))))))
