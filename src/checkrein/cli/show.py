"""`checkrein show`."""

import click

from checkrein.cli.common.backend import open_backend
from checkrein.cli.common.lists import paging_options, print_view
from checkrein.cli.common.options import (
    backend_options,
    json_option,
)
from checkrein.terminal import views


@click.command()
@click.argument("change_id", metavar="ID")
@click.option("--search", metavar="TEXT", help="Only the records that contain all these words.")
@paging_options
@json_option
@backend_options
def show(change_id: str, limit: int, cursor: str | None, search: str | None) -> None:
    """Show one change: its evidence, and its records before, after and now."""
    backend = open_backend(create=False)
    print_view(backend.show(change_id, limit=limit, cursor=cursor, search=search), views.paged_change_view)
