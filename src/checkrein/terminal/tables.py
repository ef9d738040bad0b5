"""Tables for the terminal. Every cell is plain text: nothing in one is read as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from checkrein.terminal.text import one_line

_PIPED_WIDTH = 10_000


def plain(text: str, style: str = "") -> Text:
    return Text(one_line(text), style)


def table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], *, wrapping: Sequence[str] = ()) -> Table:
    """Only the `wrapping` columns give way on a narrow terminal."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        made.add_column(plain(heading), no_wrap=heading not in wrapping, overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return made


def display(view: RenderableType, *, err: bool = False) -> None:
    """Through a pipe, each row stays on one line."""
    console = Console(stderr=err, width=None if (sys.stderr if err else sys.stdout).isatty() else _PIPED_WIDTH)
    with console.capture() as captured:
        console.print(view)
    console.file.write("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()))


def short_time(time: str) -> str:
    return time[:16].replace("T", " ")
