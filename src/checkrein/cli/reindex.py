"""`checkrein reindex`."""

import click

from checkrein.cli.common.options import location_options, open_app


@click.command()
@location_options
def reindex() -> None:
    """Rebuild the lists and the switch from the journal."""
    click.echo(f"Rebuilt from the journal. Entries: {open_app(create=False).reindex():,}.")
