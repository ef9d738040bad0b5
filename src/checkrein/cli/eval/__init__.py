"""`checkrein eval`."""

import click

from checkrein.cli.common.options import LazyGroup


@click.group("eval", cls=LazyGroup, package=__name__, names=("replay", "add", "ab", "pool"))
def eval() -> None:
    """Replay a corpus of reviews, and compare two reviewers on it."""
