"""`checkrein review history`."""

from pathlib import Path

import click

from checkrein.review.reports.data import write_file
from checkrein.targets.forges.commands.options import connect, forge_options, pr_option, pull_request_url
from checkrein.terminal.text import one_line
from checkrein.text import counted


@click.command()
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="The file. By default, standard output.")
@pr_option
@forge_options
def history(out: Path | None, pr: str | None, agent: str, api_url: str | None, login: str | None) -> None:
    """Write an agent's earlier findings on a pull request, and people's replies, for review run --history.

    It is a step of its own so that review run needs no token. It changes nothing on the forge.
    """
    from checkrein.targets.forges.address import PullAddress
    from checkrein.targets.forges.posted.discussion import read_discussion

    with connect(PullAddress.of(pull_request_url(pr)), api_url, login) as forge:
        discussion = read_discussion(forge, agent)
        found = discussion.history
    if out is None:
        click.echo(found.to_json(), nl=False)
    else:
        write_file(out.parent, out.name, [found.to_json()])
    for warning in discussion.warnings:
        click.echo(one_line(f"Note: {warning}"), err=True)
    still_open = sum(one.is_open for one in found.findings)
    click.echo(f"Read {counted(len(found.findings), 'earlier finding')}, {still_open:,} still open.", err=True)
