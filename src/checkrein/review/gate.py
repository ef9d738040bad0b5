"""From a diff and findings to a report."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from checkrein.errors import BadInput
from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import Decision, kept, set_aside
from checkrein.review.anchoring.snap import anchor_by_snap, anchor_off
from checkrein.review.checkout import Checkout, as_checkout
from checkrein.review.diff.file import Diff
from checkrein.review.diff.parser import parse_diff
from checkrein.review.exclusions import Exclusions
from checkrein.review.findings.finding import Finding
from checkrein.review.findings.reader import Source, read_findings
from checkrein.review.linters.baseline import Baselines, ages, read_baseline
from checkrein.review.paths import Located, Paths
from checkrein.review.verdict import Report, judge


def _by_content(file: ChangedFile, findings: Sequence[Finding]) -> list[Decision]:
    from checkrein.review.anchoring.content import anchor_by_content  # The other modes start faster without it.

    return anchor_by_content(file, findings)


ANCHORINGS: dict[str, Callable[[ChangedFile, Sequence[Finding]], list[Decision]]] = {
    "content": _by_content,
    "snap": lambda file, findings: [anchor_by_snap(file, finding) for finding in findings],
    "off": lambda file, findings: [anchor_off(file, finding) for finding in findings],
}


def gate_review(
    diff: bytes | str | Diff,
    findings: Source,
    *,
    root: Path | str | Checkout | None = None,
    anchoring: str = "content",
    blocking_levels: Collection[str] = ("error",),
    working_folder: Path | None = None,
    doubts: Sequence[str] = (),
    base_findings: Source | None = None,
    exclude: Sequence[str] | Exclusions = (),
    pattern: str | None = None,
) -> Report:
    """`findings` is a reviewer's output, or the same already parsed. Without `root`, no file is read.

    `blocking_levels` are the linters' levels that block. Linters' paths are tried from `working_folder` first.
    `doubts` are sentences about what went unreviewed. Any one of them rules out APPROVE.
    `base_findings` is the same linter's output for the base, and `pattern` describes an unknown linter's lines.
    `exclude` has patterns, as in .gitignore, of files to leave out.
    """
    if anchoring not in ANCHORINGS:
        raise BadInput(f"anchoring must be one of {', '.join(ANCHORINGS)}.")
    read = read_findings(findings, blocking_levels, pattern)
    before, notes = (None, []) if base_findings is None else read_baseline(base_findings, blocking_levels, pattern)
    checkout = as_checkout(root)
    return gate_findings(
        diff if isinstance(diff, Diff) else parse_diff(diff, checkout),
        read,
        checkout,
        anchoring=anchoring,
        working_folder=working_folder,
        baselines=None if before is None else {None: before},
        exclusions=exclude if isinstance(exclude, Exclusions) else Exclusions(exclude),
        doubts=doubts,
        notes=notes,
    )


def gate_findings(
    diff: Diff,
    findings: Sequence[Finding],
    checkout: Checkout,
    *,
    anchoring: str,
    exclusions: Exclusions,
    working_folder: Path | None = None,
    baselines: Baselines | None = None,
    doubts: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Report:
    paths = Paths(diff, checkout, working_folder)
    locations = [None if one.path is None else paths.locate(one.path, from_linter=one.from_linter) for one in findings]
    locations = [located and paths.settled(located) for located in locations]
    findings = [_at(finding, located) for finding, located in zip(findings, locations, strict=True)]
    diff = paths.diff_with_true_paths()
    excluded = exclusions.among(diff, [located.path for located in locations if located and located.exists])
    is_old = ages(findings, baselines or {}, paths, diff, checkout)

    decisions: dict[int, Decision] = {}
    by_file: dict[str, dict[int, Finding]] = {}
    for number, (finding, located) in enumerate(zip(findings, locations, strict=True)):
        if finding.path in excluded:
            decisions[number] = set_aside(finding, "excluded", "Its file is left out of the review.")
        elif is_old.get(number):
            decisions[number] = set_aside(finding, "already_there", "The linter reports it on the base too.")
        elif decision := _decide_without_lines(finding, located):
            decisions[number] = decision
        else:
            by_file.setdefault(str(finding.path), {})[number] = finding

    notes = [*notes] if diff.files or diff.warnings else [*notes, "The diff is empty."]
    # One file at a time, so that only one is ever held line by line.
    for path, of_file in by_file.items():
        file = ChangedFile(diff.files[path], checkout)
        decisions |= {number: anchor_off(file, finding) for number, finding in of_file.items() if finding.from_linter}
        if movable := {number: finding for number, finding in of_file.items() if not finding.from_linter}:
            decisions.update(zip(movable, ANCHORINGS[anchoring](file, list(movable.values())), strict=True))
        if file.checkout_differs:
            notes.append(f"The checkout's {path} isn't the version in the diff, so its text wasn't used.")
    for number in is_old:
        if decisions[number].rule in ("untouched", "untouched_file"):
            decisions[number] = kept(findings[number], "new", "The linter doesn't report it on the base.")
    in_order = [decisions[number] for number in range(len(findings))]
    if len({finding.reviewer for finding in findings}) > 1:
        from checkrein.review.duplicates import merge_duplicates

        in_order = merge_duplicates(in_order)
    return judge(diff, in_order, notes, doubts)._replace(excluded=[path for path in diff.files if path in excluded])


def _at(finding: Finding, located: Located | None) -> Finding:
    return finding if located is None or located.path == finding.path else finding._replace(path=located.path)


def _decide_without_lines(finding: Finding, located: Located | None) -> Decision | None:
    if finding.problem is not None:
        return set_aside(finding, "unreadable", f"It can't be read: {finding.problem}.")
    if located is None:
        return kept(finding, "whole_change", "It is about the whole change.")
    if not located.exists:
        return set_aside(finding, "unknown_path", "Its path is neither in the diff nor in the checkout.")
    if located.namesake is not None:
        return set_aside(finding, "ambiguous", f"Its file may be the one that the diff calls {located.namesake}.")
    if located.file is None:
        return set_aside(finding, "untouched_file", "The change didn't touch its file.")
    if finding.line is None:
        return kept(finding, "whole_file", "It is about a changed file.")
    if located.file.is_binary:
        return set_aside(finding, "ambiguous", "The diff calls its file binary, and doesn't show which lines changed.")
    return None
