"""Commands for code reviews. They import none of the server's libraries."""

import gc
import json
import sys
from pathlib import Path
from typing import BinaryIO

import click

from checkrein.cli.common import Function, json_option, wants_json
from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout, enclosing_root
from checkrein.review.diff.parser import MAX_DIFF_BYTES, parse_diff
from checkrein.review.findings.from_linters import LEVELS
from checkrein.review.findings.reader import MAX_FINDINGS_BYTES
from checkrein.review.gate import ANCHORINGS, gate_review
from checkrein.review.reports.data import as_json, audit_files, write_file, write_json
from checkrein.review.verdict import Report
from checkrein.terminal.text import one_line, safe

_COLOURS = {
    **dict.fromkeys(("blocking", "removed", "REQUEST_CHANGES"), "red"),
    **dict.fromkeys(("advisory", "unknown", "HOLD_FOR_HUMAN"), "yellow"),
    **dict.fromkeys(("added", "APPROVE"), "green"),
}
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group()
def review() -> None:
    """Put a code review's findings on the right lines, and compute its verdict."""


def _change_options(command: Function) -> Function:
    root_help = "The checkout, at the new version. The default is the top of this git checkout."
    command = click.option("--root", type=_FOLDER, help=root_help)(command)
    command = click.option("--base", metavar="REF", help="Or ask git: the working tree, since it left REF.")(command)
    return click.option("--diff", type=click.File("rb"), help="A unified diff, or - for standard input.")(command)


def _read_change(diff: BinaryIO | None, base: str | None, root: Path | None) -> tuple[bytes, Checkout]:
    checkout = Checkout(root or enclosing_root(Path.cwd()))
    if diff is not None and base is None:
        return diff.read(MAX_DIFF_BYTES + 1), checkout
    if diff is None and base is not None:
        return checkout.diff_since(base), checkout
    raise BadInput("Give either --diff or --base.")


@review.command()
@_change_options
@click.option("--findings", required=True, type=click.File("rb"), help="A reviewer's or linter's output, or -.")
@click.option("--anchoring", type=click.Choice(list(ANCHORINGS)), default="content", show_default=True)
@click.option(
    "--block-on",
    type=click.Choice(LEVELS),
    default="error",
    show_default=True,
    help="A linter's lowest blocking level.",
)
@click.option("--format", "form", type=click.Choice(["text", "json", "sarif", "rdjson", "markdown", "github"]))
@click.option("--out", type=_FOLDER, help="A folder for the audit files.")
@json_option
def gate(
    diff: BinaryIO | None,
    base: str | None,
    root: Path | None,
    findings: BinaryIO,
    anchoring: str,
    block_on: str,
    form: str | None,
    out: Path | None,
) -> None:
    """Place each finding, set aside those on untouched code, and give the verdict.

    Exits with 0 for APPROVE, 1 for REQUEST_CHANGES and 3 for HOLD_FOR_HUMAN.
    """
    if diff is findings:
        raise BadInput("Only one of --diff and --findings can be standard input.")
    gc.set_threshold(100_000)  # A large review makes many objects and no cycles, so frequent collection is waste.
    written_diff, checkout = _read_change(diff, base, root)
    written_findings = findings.read(MAX_FINDINGS_BYTES + 1)
    report = gate_review(
        written_diff,
        written_findings,
        root=checkout.root,
        anchoring=anchoring,
        blocking_levels=LEVELS[: LEVELS.index(block_on) + 1],
        working_folder=Path.cwd(),
    )
    if out is not None:
        for name, document in audit_files(report).items():
            write_json(out, name, document)
        write_file(out, "change.diff", [written_diff])
        write_file(out, "findings.txt", [written_findings])
    click.echo(_render(report, form or ("json" if wants_json() else "text")))
    sys.exit(report.exit_status)


def _render(report: Report, form: str) -> str:
    if form == "json":
        return json.dumps(as_json(report))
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


@review.command()
@_change_options
@click.option(
    "--out", type=_FOLDER, help="A folder for numbered.diff and provenance.json. Without it, print the first."
)
def prepare(diff: BinaryIO | None, base: str | None, root: Path | None, out: Path | None) -> None:
    """Write the diff with true line numbers, and a lookup of each file's changed lines.

    Exits with 3 if part of the diff couldn't be read.
    """
    from checkrein.review.prepare import numbered_diff, provenance

    written_diff, checkout = _read_change(diff, base, root)
    parsed = parse_diff(written_diff, checkout)
    if out is None:
        click.echo(safe("".join(numbered_diff(parsed)).replace("\r\n", "\n")), nl=False)
    else:
        write_file(out, "numbered.diff", (line.encode() for line in numbered_diff(parsed)))
        write_json(out, "provenance.json", provenance(parsed, checkout), indent=None)
        click.echo(one_line(f"Wrote {out / 'numbered.diff'} and {out / 'provenance.json'}."))
    for warning in parsed.warnings:
        click.echo(one_line(f"Warning: {warning}"), err=True)
    sys.exit(3 if parsed.warnings else 0)
