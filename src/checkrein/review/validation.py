"""Applies a validator's answers to a gated review. They can lower a finding or set it aside, and do nothing else."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import Decision
from checkrein.review.checkout import Checkout, as_checkout, is_plain_path
from checkrein.review.diff.file import Diff, decode
from checkrein.review.findings.validations import Citation, Validation
from checkrein.review.verdict import Report, judge_again
from checkrein.text import flattened

_MISCOUNT = 3
_SHORTEST_PART_OF_A_LINE = 12
_LONGEST_REASON = 1000


def awaits_validation(decision: Decision) -> bool:
    """Whether it is posted, or holds the review because it would block and couldn't be placed."""
    return decision.is_posted or (decision.rule == "ambiguous" and decision.finding.severity != "advisory")


def apply_validations(
    report: Report,
    validations: Iterable[Validation],
    *,
    root: Path | str | Checkout | None = None,
    check_citations: bool = True,
) -> Report:
    """A confirmed finding stays as it is, a plausible one becomes advisory, and a refuted one is set aside.

    Citations are looked up in the diff and in `root`. Turn `check_citations` off only for answers that were recorded
    without them.
    """
    checkout, given = as_checkout(root), list(validations)
    waiting = Counter(one.finding.id for one in report.decisions if awaits_validation(one))
    conclusions = Counter(id_ for id_, _ in {(one.id, one.conclusion) for one in given})
    counted, notes = {}, []
    for validation in given:
        if not waiting[validation.id]:
            continue
        if waiting[validation.id] > 1:
            fault = "several findings have that id"
        elif conclusions[validation.id] > 1:
            fault = "it gave answers that disagree"
        elif validation.conclusion == "refuted" and check_citations:
            fault = _fault_in_citations(validation, report.diff, checkout)
        else:
            fault = ""
        if fault:
            notes.append(f"The validator's answer about {validation.id} counts for nothing: {fault}.")
        else:
            counted[validation.id] = validation
    decisions = [
        _validated(one, counted[one.finding.id]) if one.finding.id in counted and awaits_validation(one) else one
        for one in report.decisions
    ]
    judged = judge_again(report, decisions, list(dict.fromkeys(notes)))
    return judged._replace(validations={**report.validations, **counted})


def _validated(decision: Decision, validation: Validation) -> Decision:
    why = f": {flattened(validation.reason, _LONGEST_REASON)}." if validation.reason.strip() else "."
    if validation.conclusion == "refuted":
        cited = ", ".join(f"{one.path}:{one.line}" for one in validation.citations)
        reason = f"The validator refuted it{cited and f', citing {cited}'}{why}"
        return decision._replace(outcome="set_aside", rule="refuted", reason=reason)
    if validation.conclusion == "plausible" and decision.finding.severity != "advisory":
        reason = f"{decision.reason} It is advisory because the validator found it only plausible{why}"
        return decision._replace(finding=decision.finding._replace(severity="advisory"), reason=reason)
    return decision


def _fault_in_citations(validation: Validation, diff: Diff, checkout: Checkout) -> str:
    if not validation.citations:
        return "it refutes the finding without citing any code"
    invented = next((one for one in validation.citations if not _is_in_the_code(one, diff, checkout)), None)
    return f"the code that it cites isn't at {flattened(invented.path, 200)}:{invented.line}" if invented else ""


def _is_in_the_code(citation: Citation, diff: Diff, checkout: Checkout) -> bool:
    reach = _MISCOUNT + citation.quote.strip().count("\n")
    numbers = range(max(1, citation.line - reach), citation.line + reach + 1)
    path = citation.path.removeprefix("./")
    if path in diff.files:
        file = ChangedFile(diff.files[path], checkout)
        lines = [
            file.text(number if citation.side == "RIGHT" else file.diff.place_of_old(number)) for number in numbers
        ]
    else:
        content = checkout.read(path) if is_plain_path(path) else None
        lines = decode(content or b"").split("\n")[numbers.start - 1 : max(0, numbers.stop - 1)]
    quote, lines = _squeezed(citation.quote), [_squeezed(line) for line in lines]
    if not re.search(r"\w", quote):
        return False
    # A word or two could be found anywhere, so a short quote must be its whole line.
    return quote in lines or (len(quote) >= _SHORTEST_PART_OF_A_LINE and quote in "".join(lines))


def _squeezed(code: str) -> str:
    return "".join(code.split())
