"""Commands for code reviews. The gate's own import none of the server's libraries."""

import gc
import sys
from pathlib import Path
from typing import BinaryIO

import click

from checkrein.cli.common import LazyGroup
from checkrein.cli.review_options import (
    FOLDER,
    change_options,
    gate_files,
    gate_options,
    output_options,
    read_change,
    render,
)
from checkrein.review.diff.parser import parse_diff
from checkrein.review.reports.data import write_file, write_json
from checkrein.terminal.text import one_line, safe


@click.group(cls=LazyGroup, modules={"review_running": ("run",), "review_posting": ("post", "withdraw")})
def review() -> None:
    """Run a code review, put its findings on the right lines, and post it."""


@review.command()
@change_options
@click.option("--findings", required=True, type=click.File("rb"), help="A reviewer's or linter's output, or -.")
@gate_options
@output_options
def gate(
    diff: BinaryIO | None,
    base: str | None,
    root: Path | None,
    findings: BinaryIO,
    anchoring: str | None,
    block_on: str | None,
    form: str | None,
    out: Path | None,
) -> None:
    """Place each finding, set aside those on untouched code, and give the verdict.

    Exits with 0 for APPROVE, 1 for REQUEST_CHANGES and 3 for HOLD_FOR_HUMAN.
    """
    gc.set_threshold(100_000)  # A large review makes many objects and no cycles, so frequent collection is waste.
    report, _ = gate_files(diff, base, root, findings, anchoring, block_on, out)
    click.echo(render(report, form))
    sys.exit(report.exit_status)


@review.command()
@change_options
@click.option("--out", type=FOLDER, help="A folder for numbered.diff and provenance.json. Without it, print the first.")
def prepare(diff: BinaryIO | None, base: str | None, root: Path | None, out: Path | None) -> None:
    """Write the diff with true line numbers, and a lookup of each file's changed lines.

    Exits with 3 if part of the diff couldn't be read.
    """
    from checkrein.review.prepare import numbered_diff, provenance

    written_diff, checkout = read_change(diff, base, root)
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
