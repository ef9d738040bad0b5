"""`checkrein undo`."""

import click

from checkrein.cli.common.decisions import announce, reversal_options
from checkrein.cli.common.options import (
    open_app,
    person,
)


@click.command()
@reversal_options
@click.option("--skip-conflicts", is_flag=True, help="Restore the records that nobody has changed, and list the rest.")
def undo(change_id: str, dry_run: bool, merge: bool, skip_conflicts: bool) -> None:
    """Take a change back, unless someone has changed its target since."""
    app = open_app(create=False)
    announce(app, app.undo.undo(person(app), change_id, dry_run=dry_run, merge=merge, skip_conflicts=skip_conflicts))
