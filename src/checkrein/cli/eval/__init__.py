"""`checkrein eval`."""

import click

from checkrein.cli.common.options import LazyGroup


@click.group("eval", cls=LazyGroup, package=__name__, names=("replay", "add", "build", "ab", "pool"))
def eval() -> None:
    """Build and replay a corpus of reviews, and compare two reviewers on it."""
