"""What the commands that reach a forge share."""

from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import Function, json_option, location_options, locations
from checkrein.cli.review import ci_job
from checkrein.errors import BadInput

if TYPE_CHECKING:
    from checkrein.targets.forges.address import PullAddress
    from checkrein.targets.forges.forge import Forge

pr_option = click.option("--pr", metavar="URL", help="The pull request. An Actions job's is found by itself.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would be done, and do nothing.")


def forge_options(command: Function) -> Function:
    for decorate in (
        location_options,
        json_option,
        click.option("--login", metavar="NAME", help="The account that posts the reviews. By default, the token's."),
        click.option("--api-url", metavar="URL", help="The forge's API, if it isn't at the usual place."),
        click.option("--agent", default="reviewer", show_default=True, metavar="NAME", help="Whose review it is."),
    ):
        command = decorate(command)
    return command


def pull_request_url(given: str | None) -> str:
    if not (url := given or ci_job.pull_request().get("html_url")):
        raise BadInput("Name the pull request by its URL, with --pr.")
    return str(url)


def connect(address: "PullAddress", api_url: str | None, login: str | None) -> "Forge":
    """With the configuration's token, if it has one for that repository. No store is opened."""
    from checkrein.app.config import load_config
    from checkrein.targets.forges.config import forge_for
    from checkrein.targets.forges.connecting import open_forge

    config = forge_for(load_config(locations().config).section("forges"), address)
    return open_forge(address, config, api_url=api_url, login=login)
