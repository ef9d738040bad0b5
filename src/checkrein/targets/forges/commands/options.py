"""The options that name a pull request and its forge."""

import click

from checkrein.cli.common.options import Function, json_option, location_options
from checkrein.cli.review import ci_job
from checkrein.errors import BadInput


def forge_options(command: Function) -> Function:
    for decorate in (
        location_options,
        json_option,
        click.option("--dry-run", is_flag=True, help="Show what would be done, and do nothing."),
        click.option("--login", metavar="NAME", help="The token's account, if the token may not ask."),
        click.option("--api-url", metavar="URL", help="The forge's API, if it isn't at the usual place."),
        click.option("--agent", default="reviewer", show_default=True, metavar="NAME", help="Whose review it is."),
        click.option("--pr", metavar="URL", help="The pull request. An Actions job's is found by itself."),
    ):
        command = decorate(command)
    return command


def pull_request_url(given: str | None) -> str:
    if not (url := given or ci_job.pull_request().get("html_url")):
        raise BadInput("Name the pull request by its URL, with --pr.")
    return str(url)
