"""`checkrein redo`."""

import click

from checkrein.cli.common.backend import open_backend
from checkrein.cli.common.decisions import announce, change_id_argument, reversal_options


@click.command()
@change_id_argument
@reversal_options
def redo(change_id: str, dry_run: bool, merge: bool) -> None:
    """Put an undone change back, with the same comparison."""
    backend = open_backend(create=False)
    announce(backend, backend.redo(change_id, dry_run=dry_run, merge=merge))
