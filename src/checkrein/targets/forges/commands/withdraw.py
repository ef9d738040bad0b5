"""`checkrein review withdraw`."""

import click

from checkrein.cli.common.options import (
    locations,
    print_json,
    wants_json,
)
from checkrein.targets.forges.commands.options import forge_options, pull_request_url
from checkrein.terminal.text import one_line


@click.command()
@click.option("--all", "every", is_flag=True, help="All of the agent's reviews there, rather than its last.")
@forge_options
def withdraw(every: bool, pr: str | None, agent: str, api_url: str | None, login: str | None, dry_run: bool) -> None:
    """Take a posted review back, from the pull request alone. No store is read or written.

    It is refused if someone has replied to the review or edited it.
    """
    from checkrein.app.config import load_config
    from checkrein.targets.forges.address import PullAddress
    from checkrein.targets.forges.config import forge_for
    from checkrein.targets.forges.connecting import open_forge
    from checkrein.targets.forges.writing import withdrawing

    address = PullAddress.of(pull_request_url(pr))
    config = forge_for(load_config(locations().config).forges, address)
    with open_forge(address, config, api_url=api_url, login=login) as forge:
        answer = withdrawing.withdraw(forge, agent, every=every, dry_run=dry_run)
    if wants_json():
        print_json(answer)
    else:
        click.echo(one_line(f"{answer['status'].replace('_', ' ').capitalize()}: {answer['summary']}."))
        click.echo(one_line(answer["message"]))
