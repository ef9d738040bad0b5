"""`checkrein approve`."""

import click

from checkrein.cli.common.backend import open_backend
from checkrein.cli.common.decisions import announce, change_id_argument
from checkrein.cli.common.options import (
    backend_options,
    json_option,
)


@click.command()
@change_id_argument
@json_option
@backend_options
def approve(change_id: str) -> None:
    """Run a held call, if its target still matches the preview."""
    backend = open_backend(create=False)
    announce(backend, backend.approve(change_id))
