"""`checkrein eval add`."""

import re
from pathlib import Path

import click

from checkrein.cli.common.options import json_option, print_json, wants_json
from checkrein.cli.review.options import FOLDER
from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout, enclosing_root
from checkrein.review.verdict import VERDICTS
from checkrein.terminal.text import one_line


@click.command()
@click.argument("audit", type=FOLDER)
@click.argument("corpus", metavar="DIR", type=FOLDER)
@click.option("--id", "case_id", required=True, help="The new case's id, and its folder's name.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Repeatable.")
@click.option(
    "--catch", metavar="ID", multiple=True, help="A finding that is a real defect. By default, those that block."
)
@click.option("--verdict", type=click.Choice(VERDICTS), help="The right one.")
@click.option("--root", type=FOLDER, help="The checkout that was reviewed. The default is this one.")
@json_option
def add(
    audit: Path,
    corpus: Path,
    case_id: str,
    tags: tuple[str, ...],
    catch: tuple[str, ...],
    verdict: str | None,
    root: Path | None,
) -> None:
    """Turn AUDIT, the --out folder of a review, into a case of the corpus DIR."""
    from checkrein.evals.adding import add_case
    from checkrein.evals.corpus import case_ids, read_case
    from checkrein.evals.replay import replay as replay_case
    from checkrein.review.reports.audit import read_audit

    if not re.fullmatch(r"\w[\w.-]{0,99}", case_id):
        raise BadInput("--id must be up to 100 letters, digits, dots, dashes and underscores.")
    if case_id in case_ids(corpus):
        raise BadInput(f"{corpus} already has a case with the id {case_id}.")
    checkout, written = Checkout(root or enclosing_root(Path.cwd())), corpus / case_id / "case.json"
    missing = add_case(read_audit(audit), checkout, written.parent, tags=tags, catch=catch, verdict=verdict)
    replayed = replay_case(read_case(written), "content")
    if wants_json():
        print_json({"case": str(written), "missing_files": missing, "replay": replayed.as_json()})
        return
    click.echo(one_line(f"Wrote {written}. Its expectations are the review's own, so check them and each mechanism."))
    if missing:
        click.echo(one_line(f"The checkout lacks the reviewed version of {', '.join(missing)}. See --root."))
    click.echo(one_line(" ".join([f"In a replay it {replayed.status}.", *replayed.reasons])))
