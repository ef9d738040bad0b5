"""`checkrein eval pool`."""

from pathlib import Path

import click

from checkrein.cli.eval.report import PATH, print_report, report_options
from checkrein.cli.review.options import FOLDER
from checkrein.errors import BadInput


@click.command()
@click.argument("results", metavar="RESULT...", nargs=-1, required=True, type=PATH)
@click.option("--out", type=FOLDER, help="A new folder for the pooled runs and their reports.")
@report_options
def pool(results: tuple[Path, ...], out: Path | None, gain: float, noise: Path | None, fail_if_worse: bool) -> None:
    """Combine the --out folders of A/Bs that have the same corpus, ruler and arms."""
    from checkrein.evals.ab import pooling
    from checkrein.evals.ab.logbook import open_logbook, read_result
    from checkrein.evals.reports.sentences import POOLING_WARNING

    pooled = pooling.pool([(str(path), read_result(path)) for path in results])
    floor = pooling.named_noise(noise, pooled.plan) if noise else pooling.nearby_noise(results[0], pooled.plan)
    if out is not None:
        with open_logbook(out, pooled.plan, same_seed=True) as logbook:
            if logbook.result.runs:
                raise BadInput(f"{out} already holds a result. Give another --out.")
            for run in pooled.runs:
                logbook.add(run)
    click.echo(f"Warning: {POOLING_WARNING}", err=True)
    print_report(pooled, floor, out, gain, fail_if_worse)
