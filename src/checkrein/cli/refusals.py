"""`checkrein refusals`."""

from typing import Any

import click

from checkrein.cli.common.backend import open_backend
from checkrein.cli.common.lists import filter_options, paging_options, print_view, selection_of
from checkrein.cli.common.options import (
    backend_options,
    json_option,
)
from checkrein.terminal import views


@click.command()
@filter_options
@paging_options
@json_option
@backend_options
def refusals(**filters: Any) -> None:
    """List the calls that the gate refused, newest first."""
    selection = selection_of(**filters)
    backend = open_backend()
    print_view(backend.refusals(selection), views.refusals_view)
