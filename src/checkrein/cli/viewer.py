"""`checkrein viewer`."""

import click

from checkrein.cli.common.options import location_options, open_app, person


@click.command()
@location_options
def viewer() -> None:
    """Watch and decide in a full-screen terminal view."""
    from checkrein.viewer.viewer import Viewer

    app = open_app(create=False)
    Viewer(app, person(app)).run()
