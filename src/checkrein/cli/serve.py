"""`checkrein serve`."""

import logging
import shlex
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from checkrein.cli.common.options import interrupts, location_options, open_app, os_user, own_command
from checkrein.errors import BadInput

if TYPE_CHECKING:
    from checkrein.app.installation import Installation


log = logging.getLogger(__name__)


DEFAULT_PORT = 8470


def sign_in_link(app: "Installation", url: str, name: str) -> str:
    return f"{url.rstrip('/')}/sign-in?code={app.sign_ins.new_link_code(name)}"


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks one.")
@click.option("--sign-in/--no-sign-in", default=None, help="Print a sign-in link. The default is only to a terminal.")
@click.option("--log-format", type=click.Choice(["json", "text"]), help="The default is text only to a terminal.")
@click.option("--log-requests", is_flag=True, help="Log each request, without its query or body.")
@location_options
def serve(host: str, port: int, sign_in: bool | None, log_format: str | None, log_requests: bool) -> None:
    """Serve the web page, the HTTP API and MCP."""
    from checkrein.app.logs import start_logging
    from checkrein.web.server import WebServer

    start_logging(log_format, requests=log_requests)
    app = open_app()
    server = WebServer(app, host, port)
    app.sign_ins.note_address(server.url)
    how_to_sign_in = "run checkrein login NAME for a link"
    # A link in a service's log would let the log's readers in.
    if sys.stdout.isatty() if sign_in is None else sign_in:
        with suppress(BadInput):
            how_to_sign_in = sign_in_link(app, server.url, os_user())
    click.echo(
        f"Checkrein is serving {server.url}, with the store {app.store.location}\n\n"
        f"Sign in:\n  {how_to_sign_in}\n\n"
        f"Connect an agent (any MCP client can run the command after the --):\n  {_connect_line(app, server.url)}\n"
    )
    log.info("Serving", extra={"fields": {"url": server.url, "store": app.store.location}})
    with interrupts(), suppress(KeyboardInterrupt):
        server.run()
    log.info("Stopped")


def _connect_line(app: "Installation", url: str) -> str:
    where = app.locations
    if app.current().config.server.url or (where.store is not None and not where.store.startswith("sqlite")):
        # The agent may be on another machine, and the store's URL may hold a password that it shouldn't have.
        token = "$(checkrein tokens add my-agent --role agent)"
        return f'claude mcp add --transport http checkrein {url}/mcp --header "Authorization: Bearer {token}"'
    environment = ["--env", f"CHECKREIN_KEY_FILE={where.key_file.resolve()}"] if where.key_file else []
    command = [*own_command(), "mcp", "--agent", "my-agent"]
    command += ["--store", f"sqlite:///{app.store.location}"] if where.store else []
    command += ["--config", str(where.config.resolve())] if where.config else []
    return shlex.join(["claude", "mcp", "add", "checkrein", *environment, "--", *command])
