"""Makes a case out of a real review's audit folder."""

import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from checkrein.errors import BadInput
from checkrein.evals.matching import new_side_lines
from checkrein.review.anchoring.decision import Decision
from checkrein.review.checkout import Checkout, is_plain_path
from checkrein.review.diff.file import FileDiff, decode
from checkrein.review.reports.audit import Audit
from checkrein.review.reports.data import as_given

_UNTOUCHED = ("untouched", "untouched_file")


def add_case(
    audit: Audit,
    checkout: Checkout,
    folder: Path,
    *,
    tags: Collection[str],
    catch: Collection[str],
    verdict: str | None,
) -> list[str]:
    """The folder's name is the case's id. Returns the changed files that the checkout couldn't supply.

    What the gate did becomes what is expected, but for `catch`, the ids of the findings that are real defects.
    """
    if folder.exists():
        raise BadInput(f"{folder} already exists. Choose another id.")
    report = audit.report
    recorded = [one for one in report.decisions if one.rule not in ("duplicate", "unreadable")]
    if unknown := set(catch) - {one.finding.id for one in recorded}:
        raise BadInput(f"The review has no finding with the id {min(unknown)}.")
    blockers = [one for one in report.posted if one.finding.severity == "blocking"]
    defects = [one for one in recorded if one.finding.id in catch] if catch else blockers
    is_blocked = any(one.finding.severity == "blocking" for one in defects)
    case = {
        "id": folder.name,
        "tags": list(dict.fromkeys([*tags, "live"])),
        "description": f"From a review of the commit {audit.commit}." if audit.commit else "From a review.",
        "diff": decode(audit.diff),
        "findings": [{"finding": as_given(one.finding)} for one in recorded],
        "expected": {
            "verdict": verdict or ("REQUEST_CHANGES" if is_blocked else report.verdict),
            "mustCatch": [one.finding.id for one in defects],
            "mustNotPost": [one.finding.id for one in recorded if one.rule in _UNTOUCHED and one not in defects],
        },
        "live": {"mustCatchSpecs": [_described(one, report.diff.files.get(one.finding.path or "")) for one in defects]},
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".adding-") as scratch:
        made = Path(scratch, "case")
        made.mkdir()
        missing = list(_write_tree(audit, checkout, made / "tree"))
        (made / "case.json").write_text(json.dumps(case, indent=2) + "\n", encoding="utf-8")
        shutil.move(made, folder)
    return missing


def _described(decision: Decision, file: FileDiff | None) -> dict[str, Any]:
    """A first draft: the mechanism is only the message's first code, or its two longest words."""
    finding = decision.finding
    words = sorted(dict.fromkeys(re.findall(r"\w{4,}", finding.message)), key=len, reverse=True)
    terms = re.findall(r"`([^`\n]{3,60})`", finding.message)[:1] or words[:2]
    together = "(?s)^" + "".join(f"(?=.*{re.escape(term)})" for term in terms)
    described: dict[str, Any] = {"key": finding.id, "mechanism": [together]}
    described |= {"path": finding.path} if finding.path else {"prLevel": True}
    # The line of a finding that was dropped is the very thing that was wrong with it.
    if decision.is_posted and (lines := new_side_lines(decision, file)):
        described |= {"lineStart": max(1, lines[0]), "lineEnd": lines[-1]}
    return described


def _write_tree(audit: Audit, checkout: Checkout, tree: Path) -> Iterator[str]:
    diff = audit.report.diff
    named = [one.finding.path for one in audit.report.decisions if one.rule == "untouched_file"]
    for path in dict.fromkeys([*diff.files, *filter(None, named)]):
        file = diff.files.get(path)
        if file and (file.is_deleted or file.is_binary):
            continue
        versions = (checkout.read_blob(file.new_blob) if file else None, checkout.read(path))
        content = next((one for one in versions if one is not None and (not file or file.agrees_with(one))), None)
        if content is None or not is_plain_path(path):
            yield path
        else:
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_bytes(content)
