"""Tables for the terminal. Every cell is plain text: nothing in one is read as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from checkrein.cli.common import one_line

_PIPED_WIDTH = 10_000


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], *, wrapping: Sequence[str] = ()) -> None:
    """Only the `wrapping` columns give way on a narrow terminal. Through a pipe, each row stays on one line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, no_wrap=heading not in wrapping, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(one_line(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH).print(table)


def short_time(time: str) -> str:
    return time[:16].replace("T", " ")
