"""`checkrein review dismiss`."""

from typing import Any

import click

from checkrein.targets.forges.commands.options import dry_run_option, forge_options, pr_option
from checkrein.targets.forges.commands.taking_back import take_back


@click.command()
@click.option("--reason", default="", metavar="TEXT", help="Why. It is shown on the pull request.")
@pr_option
@dry_run_option
@forge_options
def dismiss(**options: Any) -> None:
    """Lift an agent's block, and leave its comments and their replies where they are.

    Its blocking findings won't be posted or block again. It is journaled if there is a store.
    """
    take_back("dismiss_review", **options)
