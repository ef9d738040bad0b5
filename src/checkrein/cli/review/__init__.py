"""`checkrein review`. Its gate imports none of the server's libraries."""

import click

from checkrein.cli.common.options import LazyGroup


@click.group(cls=LazyGroup, package=__name__, names=("gate", "prepare", "run"))
def review() -> None:
    """Run a code review, put its findings on the right lines, and post it."""
