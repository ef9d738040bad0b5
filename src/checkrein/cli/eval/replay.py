"""`checkrein eval replay`."""

import sys
from pathlib import Path

import click

from checkrein.cli.common.options import json_option, print_json, wants_json
from checkrein.cli.eval.options import case_options
from checkrein.review.gate import ANCHORINGS
from checkrein.review.reports.data import write_file
from checkrein.terminal.text import one_line

_COLOURS = {"passed": "green", "failed": "red", "skipped": "yellow"}


@click.command()
@click.argument("corpus", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--anchoring", type=click.Choice(list(ANCHORINGS)), default="content", show_default=True)
@case_options
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write JUnit XML there.")
@click.option("--fail-if-skipped", is_flag=True, help="Exit with 1 if a case is skipped, too.")
@json_option
def replay(
    corpus: Path,
    anchoring: str,
    tags: tuple[str, ...],
    ids: tuple[str, ...],
    repository: Path | None,
    junit: Path | None,
    fail_if_skipped: bool,
) -> None:
    """Send each case's recorded findings through the gate, with no model.

    Exits with 0 if all cases pass, 1 if one fails, and 2 if there is nothing to run.
    """
    from checkrein.evals import replay as replaying
    from checkrein.evals.corpus import load_corpus

    results = [replaying.replay(stored, anchoring) for stored in load_corpus(corpus, tags, ids, repository)]
    counts = replaying.tally(results)
    if junit is not None:
        write_file(junit.parent, junit.name, [replaying.junit_xml(results, anchoring)])
    if wants_json():
        print_json({"anchoring": anchoring, **counts, "cases": [result.as_json() for result in results]})
    else:
        for result in results:
            click.echo(f"{click.style(result.status.ljust(7), fg=_COLOURS[result.status])} {one_line(result.id)}")
            for reason in result.reasons:
                click.echo(one_line(f"        - {reason}"))
        click.echo(", ".join(f"{count:,} {status}" for status, count in counts.items()) + f" (anchoring {anchoring})")
    if counts["skipped"] == len(results):
        click.echo("There is nothing to run: every case is skipped.", err=True)
        sys.exit(2)
    sys.exit(1 if counts["failed"] or (fail_if_skipped and counts["skipped"]) else 0)
