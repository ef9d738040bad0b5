"""`checkrein redo`."""

import click

from checkrein.cli.common.decisions import announce, change_id_argument, reversal_options
from checkrein.cli.common.options import (
    open_app,
    person,
)


@click.command()
@change_id_argument
@reversal_options
def redo(change_id: str, dry_run: bool, merge: bool) -> None:
    """Put an undone change back, with the same comparison."""
    app = open_app(create=False)
    announce(app, app.undo.redo(person(app), change_id, dry_run=dry_run, merge=merge))
