"""`checkrein deny`."""

import click

from checkrein.cli.common.backend import open_backend
from checkrein.cli.common.decisions import announce, change_id_argument
from checkrein.cli.common.options import (
    backend_options,
    json_option,
)


@click.command()
@change_id_argument
@click.option("--reason", help="What the agent is told.")
@json_option
@backend_options
def deny(change_id: str, reason: str | None) -> None:
    """Turn a held call down."""
    # Saying no must work even while the configuration is broken.
    backend = open_backend(create=False, configured=False)
    announce(backend, backend.deny(change_id, reason))
