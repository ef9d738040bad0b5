"""`checkrein mcp`."""

from contextlib import suppress

import click

from checkrein.cli.common.options import interrupts, key_file_option, location_options, open_app


@click.command()
@click.option("--agent", required=True, metavar="NAME", help="Who the changes are by. A new name is registered.")
@click.option("--run", metavar="ID", help="The run of calls that name none. By default, each connection is one.")
@location_options
@key_file_option
def mcp(agent: str, run: str | None) -> None:
    """Serve the MCP tools to one agent, over stdio."""
    from checkrein.app.logs import start_logging
    from checkrein.mcp.stdio import serve_stdio

    start_logging(None)
    with interrupts(), suppress(KeyboardInterrupt):
        serve_stdio(open_app(), agent, run)
