"""`checkrein export`."""

import json
import sys

import click

from checkrein.cli.common.options import location_options, open_app
from checkrein.cli.common.progress import progress_option, showing_progress


@click.command()
@progress_option
@location_options
def export(progress: bool | None) -> None:
    """Print the journal as JSON Lines, oldest first, with secrets masked."""
    with showing_progress("Entries written", False if progress is None and sys.stdout.isatty() else progress) as show:
        for entry in open_app(create=False).export(show):
            sys.stdout.write(json.dumps(entry) + "\n")
    sys.stdout.flush()
