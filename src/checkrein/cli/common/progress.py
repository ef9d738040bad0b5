"""Progress on standard error, for commands that walk the whole store."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

progress_option = click.option("--progress/--no-progress", default=None, help="The default is only to a terminal.")


@contextmanager
def showing_progress(doing: str, wanted: bool | None) -> Iterator[Callable[[int, int], None] | None]:
    """A terminal has one line rewritten. A log gets a line for each tenth."""
    is_terminal, last_step = sys.stderr.isatty(), -1

    def show(done: int, total: int) -> None:
        nonlocal last_step
        if (step := done * (200 if is_terminal else 10) // max(total, 1)) != last_step:
            last_step, line = step, f"{doing}: {done:,} of {total:,}"
            click.echo(f"\r{line}" if is_terminal else line, nl=not is_terminal, err=True)

    try:
        yield show if (is_terminal if wanted is None else wanted) else None
    finally:
        if is_terminal and last_step >= 0:
            click.echo("\r\x1b[K", nl=False, err=True)
