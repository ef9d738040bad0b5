"""What the commands that start reviewers share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from checkrein.cli.common.options import interrupts, locations
from checkrein.variables import ANY_FORM, name_in


@contextmanager
def interruptible(consequence: str) -> Iterator[None]:
    """A cancelled job ends its reviewers too, and doesn't exit with 1, which would read as a verdict."""
    try:
        with interrupts():
            yield
    except KeyboardInterrupt:
        click.echo(f"\nInterrupted. {consequence}", err=True)
        sys.exit(130)


def configured_token_variables() -> list[str]:
    if (path := locations().config) is None:
        return []
    from checkrein.app.config import load_config

    tokens = (forge.token or "" for forge in load_config(path).forges.values())
    return [name_in(found) for token in tokens for found in ANY_FORM.finditer(token)]
