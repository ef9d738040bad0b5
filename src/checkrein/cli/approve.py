"""`checkrein approve`."""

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
@json_option
@location_options
def approve(change_id: str) -> None:
    """Run a held call, if its target still matches the preview."""
    app = open_app(create=False)
    announce(app, app.approvals.approve(person(app), change_id))
