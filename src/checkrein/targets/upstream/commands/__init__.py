"""`checkrein upstreams`."""

import logging

import click

from checkrein.cli.common.options import location_options
from checkrein.targets.upstream.commands.check import check
from checkrein.targets.upstream.commands.import_ import import_
from checkrein.targets.upstream.commands.login import login, logout


@click.group(commands=[import_, check, login, logout])
@location_options
def upstreams() -> None:
    """Stand in front of other MCP servers."""
    logging.getLogger("checkrein.targets.upstream").setLevel(logging.ERROR)  # The commands say the same.
