"""The options and the output that `eval ab` and `eval pool` share."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import Function, json_option, wants_json
from checkrein.review.reports.data import write_file
from checkrein.terminal.text import one_line, safe

if TYPE_CHECKING:
    from checkrein.evals.ab.results import Result


PATH = click.Path(path_type=Path)


def report_options(command: Function) -> Function:
    gains = click.FloatRange(1, 100)
    for decorate in (
        json_option,
        click.option("--fail-if-worse", is_flag=True, help="Exit with 1 for that answer too, and for a trade-off."),
        click.option("--noise", type=PATH, help="A result of identical arms. One beside --out is found by itself."),
        click.option(
            "--gain",
            type=gains,
            default=10,
            show_default=True,
            metavar="POINTS",
            help="The gain in recall that matters.",
        ),
    ):
        command = decorate(command)
    return command


def print_report(result: "Result", noise: "Result | None", out: Path | None, gain: float, fail_if_worse: bool) -> None:
    from checkrein.evals.ab.comparison import Comparison
    from checkrein.evals.reports.markdown import markdown
    from checkrein.evals.reports.page import page

    comparison = Comparison(result)
    report = comparison.as_json(gain / 100, Comparison(noise) if noise else None)
    as_json, as_markdown = json.dumps(report, indent=2), markdown(report)
    if out is not None:
        for name, text in {
            "report.json": as_json,
            "report.md": as_markdown,
            "report.html": page(report, comparison),
        }.items():
            write_file(out, name, [text.encode()])
        click.echo(
            "\r\x1b[K" * sys.stderr.isatty()
            + one_line(f"The reports are in {out}: report.html, report.md and report.json."),
            err=True,
        )
    if wants_json():
        click.echo(as_json)
    elif sys.stdout.isatty():
        from checkrein.terminal.comparison import comparison_view
        from checkrein.terminal.tables import display

        display(comparison_view(report))
    else:
        click.echo(safe(as_markdown), nl=False)
    is_worse = report["conclusion"] == "worse" or report["trade_off"]
    if not report["adversarial"]["passed"] or (fail_if_worse and is_worse):
        sys.exit(1)
