"""`checkrein changes`."""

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
@click.option("--kind", help="Only changes of this kind, such as mute.")
@click.option("--result", help="Only changes with this result, such as held.")
@click.option("--for", "acts_for", metavar="PERSON", help="Only changes by agents that acted for this person.")
@paging_options
@json_option
@backend_options
def changes(**filters: Any) -> None:
    """List agents' changes, newest first."""
    selection = selection_of(**filters)
    backend = open_backend()
    print_view(backend.changes(selection), views.changes_view)
