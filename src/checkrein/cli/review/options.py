"""The options and output that the review commands share."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import click

from checkrein.cli.common.options import Function, json_option, wants_json
from checkrein.errors import BadInput
from checkrein.review.base import BaseVersion
from checkrein.review.checkout import Checkout, enclosing_root
from checkrein.review.diff.parser import MAX_DIFF_BYTES, parse_diff
from checkrein.review.exclusions import Exclusions
from checkrein.review.findings.reader import MAX_FINDINGS_BYTES
from checkrein.review.gate import ANCHORINGS, gate_review
from checkrein.review.linters.levels import LEVELS, levels_down_to
from checkrein.review.reports.data import as_json, write_audit
from checkrein.review.verdict import Report
from checkrein.terminal.text import one_line, safe

_COLOURS = {
    **dict.fromkeys(("blocking", "removed", "REQUEST_CHANGES"), "red"),
    **dict.fromkeys(("advisory", "unknown", "HOLD_FOR_HUMAN"), "yellow"),
    **dict.fromkeys(("added", "APPROVE"), "green"),
}
FOLDER = click.Path(file_okay=False, path_type=Path)


def change_options(command: Function) -> Function:
    root_help = "The checkout, at the new version. The default is the top of this git checkout."
    command = click.option("--root", type=FOLDER, help=root_help)(command)
    command = click.option("--base", metavar="REF", help="Or ask git: the working tree, since it left REF.")(command)
    return click.option("--diff", type=click.File("rb"), help="A unified diff, or - for standard input.")(command)


def read_change(diff: BinaryIO | None, base: str | None, root: Path | None) -> tuple[bytes, Checkout]:
    checkout = Checkout(root or enclosing_root(Path.cwd()))
    if diff is not None and base is None:
        return diff.read(MAX_DIFF_BYTES + 1), checkout
    if diff is None and base is not None:
        return checkout.diff_since(base), checkout
    raise BadInput("Give either --diff or --base.")


def gate_options(command: Function) -> Function:
    levels = click.Choice(LEVELS)
    command = click.option("--block-on", type=levels, help="A linter's lowest blocking level. [default: error]")(
        command
    )
    return click.option("--anchoring", type=click.Choice(list(ANCHORINGS)), help="[default: content]")(command)


def filter_options(command: Function) -> Function:
    pattern_help = "A regular expression for a linter's lines, with the groups path, line, message, level and rule."
    command = click.option("--pattern", metavar="REGEX", help=pattern_help)(command)
    exclude_help = "Files to leave out, as in .gitignore, beside those that the base excludes or marks as generated."
    return click.option("--exclude", metavar="GLOB", multiple=True, help=exclude_help)(command)


def output_options(command: Function) -> Function:
    forms = click.Choice(["text", "json", "sarif", "rdjson", "markdown", "github"])
    command = click.option("--out", type=FOLDER, help="A folder for the audit files.")(json_option(command))
    return click.option("--format", "form", type=forms)(command)


def gate_files(
    diff: BinaryIO | None,
    base: str | None,
    root: Path | None,
    findings: BinaryIO,
    anchoring: str | None,
    block_on: str | None,
    out: Path | None = None,
    *,
    base_findings: BinaryIO | None = None,
    exclude: Sequence[str] = (),
    pattern: str | None = None,
) -> tuple[Report, Checkout]:
    if diff is findings or (base_findings is not None and base_findings in (diff, findings)):
        raise BadInput("Only one of --diff, --findings and --base-findings can be standard input.")
    written_diff, checkout = read_change(diff, base, root)
    written_findings = findings.read(MAX_FINDINGS_BYTES + 1)
    parsed = parse_diff(written_diff, checkout)
    report = gate_review(
        parsed,
        written_findings,
        root=checkout,
        anchoring=anchoring or "content",
        blocking_levels=levels_down_to(block_on or "error"),
        working_folder=Path.cwd(),
        base_findings=None if base_findings is None else base_findings.read(MAX_FINDINGS_BYTES + 1),
        exclude=Exclusions(exclude, BaseVersion(checkout, parsed, base)),
        pattern=pattern,
    )
    if out is not None:
        write_audit(out, report, written_diff, written_findings, checkout.head())
    return report, checkout


def render(report: Report, form: str | None, **more_json: object) -> str:
    form = form or ("json" if wants_json() else "text")
    if form == "json":
        return json.dumps(as_json(report) | more_json)
    if form in ("text", "markdown"):
        from checkrein.review.reports.for_people import markdown_lines, text_lines

        if form == "markdown":
            return safe("\n".join(markdown_lines(report)))
        return "\n".join(_styled(role, one_line(line.expandtabs(4))) for role, line in text_lines(report))
    from checkrein.review.reports.for_tools import github_annotations, rdjson, sarif

    if form == "github":
        return safe("\n".join(github_annotations(report)))
    return json.dumps((sarif if form == "sarif" else rdjson)(report))


def _styled(role: str, line: str) -> str:
    if not sys.stdout.isatty():
        return line
    return click.style(line, fg=_COLOURS.get(role), bold=role.isupper() or role == "heading", dim=role == "aside")
