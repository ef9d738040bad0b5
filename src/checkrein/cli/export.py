"""`checkrein export`."""

import json
import sys
from contextlib import suppress

import click

from checkrein.cli.common.options import interrupts, location_options, open_app
from checkrein.cli.common.progress import progress_option, showing_progress


@click.command()
@click.option(
    "--after", metavar="SEQ", type=click.IntRange(0, 2**62), default=0, help="The id of the last entry you have."
)
@click.option("--follow", is_flag=True, help="Keep running, and print each entry as it is written.")
@progress_option
@location_options
def export(after: int, follow: bool, progress: bool | None) -> None:
    """Print the journal as JSON Lines, oldest first, with secrets masked."""
    from checkrein.journal.export import follow_entries

    app = open_app(create=False)
    if follow:
        with interrupts(), suppress(KeyboardInterrupt):
            for entry in follow_entries(app.store, app.ledger.journal, after):
                click.echo(json.dumps(entry))
        return
    with showing_progress("Entries written", False if progress is None and sys.stdout.isatty() else progress) as show:
        for entry in app.export(show, after=after):
            sys.stdout.write(json.dumps(entry) + "\n")
    sys.stdout.flush()
