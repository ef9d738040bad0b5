"""A throwaway tour."""

import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import click

from checkrein.cli.common.options import interrupts, os_user
from checkrein.cli.serve import sign_in_link


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free one.")
def demo(port: int) -> None:
    """Let scripted agents loose on a throwaway store, and serve the result."""
    import anyio

    from checkrein.app.installation import Installation
    from checkrein.cli.demo_project import wreck_a_project
    from checkrein.cli.demo_script import play, set_stage
    from checkrein.web.server import WebServer

    with (
        interrupts(),
        tempfile.TemporaryDirectory(prefix="checkrein-demo-") as folder,
        Installation(set_stage(Path(folder))) as app,
    ):
        server = WebServer(app, "127.0.0.1", port)
        serving = threading.Thread(target=server.run)
        serving.start()
        try:
            with suppress(KeyboardInterrupt):
                project = wreck_a_project(app, Path(folder))
                anyio.run(play, app, server.url)
                click.echo(
                    f"\nOpen this link, and press Undo on the mute that is hiding alerts:\n\n"
                    f"  {sign_in_link(app, server.url, os_user())}\n\n"
                    "Then undo the UPDATE that had no WHERE, try to undo the new rule, which a person has edited\n"
                    "since, and decide the held call. Last, undo the coding agent's rm -rf, and see the files and\n"
                    f"commits come back in {project}\n"
                    "Ctrl-C ends the demo and deletes its store."
                )
                while serving.is_alive():
                    time.sleep(0.5)
        finally:
            server.stop()
            serving.join()
