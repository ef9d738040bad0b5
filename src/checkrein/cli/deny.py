"""`checkrein deny`."""

import click

from checkrein.cli.common.decisions import announce, change_id_argument
from checkrein.cli.common.options import (
    json_option,
    location_options,
    open_app,
    person,
)


@click.command()
@change_id_argument
@click.option("--reason", help="What the agent is told.")
@json_option
@location_options
def deny(change_id: str, reason: str | None) -> None:
    """Turn a held call down."""
    app = open_app(create=False, configured=False)  # Saying no must work even while the configuration is broken.
    announce(app, app.approvals.deny(person(app), change_id, reason))
