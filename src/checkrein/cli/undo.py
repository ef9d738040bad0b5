"""`checkrein undo`."""

import click

from checkrein.cli.common.decisions import announce, reversal_options
from checkrein.cli.common.options import open_app, person
from checkrein.errors import BadInput


@click.command()
@reversal_options
@click.option("--skip-conflicts", is_flag=True, help="Restore the records that nobody has changed, and list the rest.")
@click.option(
    "--value",
    "given",
    metavar="TABLE.COLUMN=VALUE",
    multiple=True,
    help="What deleted rows get in a column that was added since. Repeat it for each column.",
)
def undo(change_id: str, dry_run: bool, merge: bool, skip_conflicts: bool, given: tuple[str, ...]) -> None:
    """Take a change back, unless someone has changed its target since."""
    values = {name: value for name, equals, value in (one.partition("=") for one in given) if equals}
    if len(values) < len(given):
        raise BadInput("Write each --value as TABLE.COLUMN=VALUE, and name each column once.")
    app = open_app(create=False)
    options = {"dry_run": dry_run, "merge": merge, "skip_conflicts": skip_conflicts}
    announce(app, app.undo.undo(person(app), change_id, values=values, **options))
