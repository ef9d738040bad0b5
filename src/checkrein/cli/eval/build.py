"""`checkrein eval build`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import json_option, print_json, wants_json
from checkrein.cli.review.options import FOLDER
from checkrein.errors import BadInput
from checkrein.terminal.text import one_line

if TYPE_CHECKING:
    from checkrein.evals.building import Method

_SAYS_FIX = "(^|[^a-z])(bug|hot)?fix(e[sd])?([^a-z]|$)"


@click.command()
@click.argument("corpus", metavar="DIR", type=FOLDER)
@click.argument("fixes", metavar="FIX...", nargs=-1, required=True)
@click.option(
    "--method",
    type=click.Choice(["introduced", "reversed"]),
    help="The change that brought the bug in, or the fix reversed. By default, the first that works.",
)
@click.option("--grep", default=_SAYS_FIX, metavar="PATTERN", help='Picks the fixes in a range. By default, "fix".')
@click.option("--max-lines", type=click.IntRange(1), default=1000, show_default=True, help="Of a case's change.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Repeatable.")
@click.option("--repository", type=FOLDER, default=".", help="The clone that has the fixes. The default is this one.")
@json_option
def build(
    corpus: Path,
    fixes: tuple[str, ...],
    method: "Method | None",
    grep: str,
    max_lines: int,
    tags: tuple[str, ...],
    repository: Path,
) -> None:
    """Make cases for the corpus DIR from commits that fixed bugs.

    A FIX is a commit, or a range such as v1.0..main. Exits with 1 if no fix gave a case.
    """
    from checkrein.evals.building import Builder, find_fixes
    from checkrein.evals.trees import repository_at

    commits = find_fixes(repository_at(repository), fixes, grep)
    if not commits:
        raise BadInput(f"No commit in {', '.join(fixes)} has a message that matches --grep.")
    builder, results = Builder(corpus, [method] if method else ["introduced", "reversed"], max_lines, tags), []
    for commit in commits:
        results.append(built := builder.build(commit))
        if not wants_json():
            subject = commit.message.partition("\n")[0]
            click.echo(one_line(f"{built.status:<7} {built.case or '-':<21}  {commit.sha[:10]} {subject}"))
            for reason in built.reasons:
                click.echo(one_line(f"        - {reason}"))
    cases = {built.case for built in results if built.case}
    if wants_json():
        print_json({"cases": sorted(cases), "fixes": [built._asdict() for built in results]})
    elif cases:
        click.echo(one_line(f"The cases are in {corpus}. Read each: a fix may also change lines that were right."))
    sys.exit(0 if cases else 1)
