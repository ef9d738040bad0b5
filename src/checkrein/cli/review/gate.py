"""`checkrein review gate`."""

import gc
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from checkrein.cli.review.options import (
    change_options,
    filter_options,
    gate_files,
    gate_options,
    output_options,
    render,
)


@click.command()
@change_options
@click.option("--findings", required=True, type=click.File("rb"), help="A reviewer's or linter's output, or -.")
@click.option(
    "--base-findings",
    type=click.File("rb"),
    help="The same linter's output for the base. Only new findings then count.",
)
@filter_options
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
    **filters: Any,
) -> None:
    """Place each finding, set aside those on untouched code, and give the verdict.

    Exits with 0 for APPROVE, 1 for REQUEST_CHANGES and 3 for HOLD_FOR_HUMAN.
    """
    gc.set_threshold(100_000)  # A large review makes many objects and no cycles, so frequent collection is waste.
    report, _ = gate_files(diff, base, root, findings, anchoring, block_on, out, **filters)
    click.echo(render(report, form))
    sys.exit(report.exit_status)
