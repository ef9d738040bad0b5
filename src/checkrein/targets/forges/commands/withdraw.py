"""`checkrein review withdraw`."""

from typing import Any

import click

from checkrein.targets.forges.commands.options import dry_run_option, forge_options, pr_option
from checkrein.targets.forges.commands.taking_back import take_back


@click.command()
@click.option("--all", "every", is_flag=True, help="All of the agent's reviews there, rather than its last.")
@pr_option
@dry_run_option
@forge_options
def withdraw(**options: Any) -> None:
    """Take a posted review back, from the pull request alone. It is journaled if there is a store.

    It is refused if someone has replied to the review or edited it. To lift such a review's block, use review dismiss.
    """
    take_back("withdraw_review", **options)
