"""`checkrein show`."""

import click

from checkrein.cli.common.lists import paging_options, print_view
from checkrein.cli.common.options import (
    json_option,
    location_options,
    open_app,
    person,
)
from checkrein.terminal import views


@click.command()
@click.argument("change_id", metavar="ID")
@click.option("--search", metavar="TEXT", help="Only the records that contain all these words.")
@paging_options
@json_option
@location_options
def show(change_id: str, limit: int, cursor: str | None, search: str | None) -> None:
    """Show one change: its evidence, and its records before, after and now."""
    app = open_app(create=False)
    print_view(app.details.show(person(app), change_id, limit, cursor, search), views.paged_change_view)
