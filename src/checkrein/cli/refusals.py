"""`checkrein refusals`."""

from typing import Any

import click

from checkrein.cli.common.lists import filter_options, paging_options, print_view, selection_of
from checkrein.cli.common.options import (
    json_option,
    location_options,
    open_app,
    person,
)
from checkrein.terminal import views


@click.command()
@filter_options
@paging_options
@json_option
@location_options
def refusals(**filters: Any) -> None:
    """List the calls that the gate refused, newest first."""
    selection = selection_of(**filters)
    app = open_app()
    print_view(app.listing.refusals(person(app), selection), views.refusals_view)
