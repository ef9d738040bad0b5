"""`checkrein undo`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.backend import Local, open_backend
from checkrein.cli.common.decisions import announce, reversal_options
from checkrein.cli.common.options import confirm
from checkrein.errors import BadInput, NotFound
from checkrein.terminal.text import one_line

if TYPE_CHECKING:
    from checkrein.app.installation import Installation


@click.command()
@click.argument("change_id", metavar="[ID]", required=False)
@reversal_options
@click.option("--skip-conflicts", is_flag=True, help="Restore the records that nobody has changed, and list the rest.")
@click.option(
    "--value",
    "given",
    metavar="TABLE.COLUMN=VALUE",
    multiple=True,
    help="What deleted rows get in a column that was added since. Repeat it for each column.",
)
@click.option("--yes", "-y", is_flag=True, help="With no ID, don't ask first.")
def undo(
    change_id: str | None, dry_run: bool, merge: bool, skip_conflicts: bool, given: tuple[str, ...], yes: bool
) -> None:
    """Take a change back, unless someone has changed its target since.

    With no ID, it offers the latest change in the workspace that you are in.
    """
    values = {name: value for name, equals, value in (one.partition("=") for one in given) if equals}
    if len(values) < len(given):
        raise BadInput("Write each --value as TABLE.COLUMN=VALUE, and name each column once.")
    backend = open_backend(create=False)
    if change_id is None:
        if not isinstance(backend, Local):
            raise BadInput("Against a server, give the change's ID. See: checkrein changes")
        change_id = _latest_here(backend.app)
        if not (yes or dry_run):
            change = backend.listed(change_id)
            offer = f"The latest here is change {change_id}, by {change['agent']}: {change['summary']}"
            click.echo(one_line(offer), err=True)
            confirm(f"Change {change_id} wasn't undone.")
    options = {"dry_run": dry_run, "merge": merge, "skip_conflicts": skip_conflicts}
    announce(backend, backend.undo(change_id, values=values, **options))


def _latest_here(app: "Installation") -> str:
    from checkrein.workspaces.roots import latest_change

    here = Path.cwd().resolve()
    with app.store.read() as transaction:
        # By the folders above, since the change may be the very one that deleted `.git`.
        found = next(filter(None, (latest_change(transaction, folder) for folder in (here, *here.parents))), None)
    if found is None:
        raise NotFound(f"No agent's change in {here} is left to undo. For another, give its ID: checkrein changes")
    return str(found)
