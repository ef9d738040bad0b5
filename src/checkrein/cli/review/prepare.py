"""`checkrein review prepare`."""

import sys
from pathlib import Path
from typing import BinaryIO

import click

from checkrein.cli.review.options import (
    FOLDER,
    change_options,
    read_change,
)
from checkrein.review.diff.parser import parse_diff
from checkrein.review.reports.data import write_file, write_json
from checkrein.terminal.text import one_line, safe


@click.command()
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
