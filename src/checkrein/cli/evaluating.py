"""Commands that measure reviews against a corpus."""

import re
import sys
from pathlib import Path

import click

from checkrein.cli.common import Function, LazyGroup, json_option, print_json, wants_json
from checkrein.cli.review_options import FOLDER
from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout, enclosing_root
from checkrein.review.gate import ANCHORINGS
from checkrein.review.reports.data import write_file
from checkrein.terminal.text import one_line

_COLOURS = {"passed": "green", "failed": "red", "skipped": "yellow"}


@click.group("eval", cls=LazyGroup, modules={"comparing": ("ab", "pool")})
def eval() -> None:
    """Replay a corpus of reviews, and compare two reviewers on it."""


def case_options(command: Function) -> Function:
    command = click.option("--id", "ids", metavar="ID", multiple=True, help="Only this case. Repeatable.")(command)
    return click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only cases with this tag. Repeatable.")(
        command
    )


@eval.command()
@click.argument("corpus", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--anchoring", type=click.Choice(list(ANCHORINGS)), default="content", show_default=True)
@case_options
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write JUnit XML there.")
@json_option
def replay(corpus: Path, anchoring: str, tags: tuple[str, ...], ids: tuple[str, ...], junit: Path | None) -> None:
    """Send each case's recorded findings through the gate, with no model.

    Exits with 0 if all cases pass, 1 if one fails, and 2 if there is nothing to run.
    """
    from checkrein.evals import replay as replaying
    from checkrein.evals.corpus import load_corpus

    results = [replaying.replay(stored, anchoring) for stored in load_corpus(corpus, tags, ids)]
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
    sys.exit(1 if counts["failed"] else 0)


@eval.command()
@click.argument("audit", type=FOLDER)
@click.argument("corpus", metavar="DIR", type=FOLDER)
@click.option("--id", "case_id", required=True, help="The new case's id, and its folder's name.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Repeatable.")
@click.option(
    "--catch", metavar="ID", multiple=True, help="A finding that is a real defect. By default, those that block."
)
@click.option("--verdict", type=click.Choice(["APPROVE", "REQUEST_CHANGES", "HOLD_FOR_HUMAN"]), help="The right one.")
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
