"""`checkrein review post`."""

import json
import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from checkrein.cli.common.options import (
    open_app,
    print_json,
    wants_json,
)
from checkrein.cli.review import ci_job
from checkrein.cli.review.options import FOLDER, change_options, gate_files, gate_options, render
from checkrein.errors import BadInput, CheckreinError
from checkrein.review.checkout import Checkout, enclosing_root
from checkrein.review.verdict import Report
from checkrein.targets.forges.commands.options import dry_run_option, forge_options, pr_option, pull_request_url
from checkrein.terminal.text import one_line, safe
from checkrein.text import storable


@click.command()
@click.option("--from", "audit", type=FOLDER, help="The --out folder of review run or review gate.")
@change_options
@click.option("--findings", type=click.File("rb"), help="Or gate these findings first, against --diff or --base.")
@gate_options
@click.option("--commit", metavar="HASH", help="The commit that was reviewed. The default is the checkout's HEAD then.")
@click.option("--approve", is_flag=True, help="Post an APPROVE verdict as an approval, rather than as a comment.")
@click.option("--run", metavar="ID", help="The run that the change belongs to.")
@pr_option
@dry_run_option
@forge_options
def post(
    audit: Path | None,
    findings: BinaryIO | None,
    commit: str | None,
    approve: bool,
    run: str | None,
    pr: str | None,
    agent: str,
    api_url: str | None,
    login: str | None,
    dry_run: bool,
    **gating: Any,
) -> None:
    """Post a gated review to a pull request on GitHub or Gitea, as an agent's change.

    The token is read from GITHUB_TOKEN or GITEA_TOKEN. Exits with 0 once the review is there, whatever its verdict,
    with 1 if it is refused, and with 3 if it is held for a person.
    """
    from checkrein.changes.gate.request import Caller
    from checkrein.targets.forges.api import ReadOnly
    from checkrein.targets.forges.drafting.gated import GatedReview
    from checkrein.targets.forges.tool import review_tool

    url = pull_request_url(pr)
    report, reviewed = _gated(audit, findings, gating)
    if not (commit := commit or reviewed):
        raise BadInput("The review wasn't made in a git checkout, so name the commit that it is of, with --commit.")
    options = {"api_url": api_url, "login": login, "approve": approve, "dry_run": dry_run, "run": run}
    options["merged"] = _second_parent(gating["root"], commit)
    arguments = {
        "pull_request": url,
        "commit": commit,
        "gated": GatedReview.of(report).model_dump(exclude_defaults=True),
        "evidence": storable(" ".join(report.reasons)[:2000]),
    } | {name: value for name, value in options.items() if value}
    app = open_app()
    app.tokens.register_agent(agent)
    services = app.current()
    target = services.registry.target("forges")
    assert target is not None
    try:
        answer = services.gate.write(Caller(agent), target, review_tool(), arguments)
    except ReadOnly as refusal:
        if not ci_job.in_actions() or wants_json():
            raise
        click.echo(one_line(f"{refusal.message} The findings follow as annotations."), err=True)
        click.echo(render(report, "github"))
        return
    _show_posted(answer)
    sys.exit(3 if answer["status"] == "held" else 0)


def _gated(audit: Path | None, findings: BinaryIO | None, gating: dict[str, Any]) -> tuple[Report, str | None]:
    if audit is not None and findings is None and not any(gating.values()):
        from checkrein.review.reports.audit import read_audit

        read = read_audit(audit)
        return read.report, read.commit
    if audit is not None or findings is None:
        raise BadInput("Give either --from alone, or --findings with --diff or --base.")
    report, checkout = gate_files(findings=findings, **gating)
    return report, checkout.head()


def _second_parent(root: Path | None, commit: str) -> str | None:
    """A CI job checks out the pull request merged into its base, unless it is told otherwise."""
    try:
        return Checkout(root or enclosing_root(Path.cwd())).commit_of(f"{commit}^2")
    except CheckreinError:
        return None


def _show_posted(answer: dict[str, Any]) -> None:
    if wants_json():
        print_json(answer)
        return
    if answer.get("dry_run"):
        for request in answer["requests"]:
            body = json.dumps(request["body"], indent=2, ensure_ascii=False) if request["body"] else ""
            click.echo(safe(f"{request['method']} {request['url']}\n{body}"))
        ending = "It would wait for a person." if answer["would_wait"] else "Nothing was sent."
        click.echo(ending if answer["requests"] else "The pull request already has this review.", err=True)
        return
    if answer["status"] == "created":
        review = answer["review"]
        click.echo(one_line(f"Posted {answer['verdict']}: {review['url']}"))
        click.echo(
            f"Inline comments: {review['inline_comments']:,}. To take it back: checkrein undo {answer['change_id']}"
        )
    if answer["status"] == "held":
        click.echo(f"It waits for a person. To post it: checkrein approve {answer['change_id']}")
    elif answer["message"]:
        click.echo(one_line(f"Note: {answer['message']}"))  # Never first on a line, where CI would obey it.
