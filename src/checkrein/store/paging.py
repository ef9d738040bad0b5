"""The `limit` and `cursor` that every list takes."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from checkrein.errors import BadInput

DEFAULT_LIMIT = 50
MAX_LIMIT = 1000

Item = TypeVar("Item")


def check_limit(limit: int) -> int:
    if not 1 <= limit <= MAX_LIMIT:
        raise BadInput(f"limit must be from 1 to {MAX_LIMIT:,}, not {limit}.")
    return limit


def as_number(text: str) -> int | None:
    """The number that an id or a cursor spells, if it is one that the store can hold."""
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 18 else None


def cursor_number(cursor: str) -> int:
    number = as_number(cursor)
    if number is None:
        raise BadInput("cursor must be the next_cursor of an earlier answer.")
    return number


def split_page(
    fetched: Sequence[Item], limit: int, position: Callable[[Item], object]
) -> tuple[Sequence[Item], str | None]:
    """Turn up to `limit + 1` items into a page and the cursor of the next."""
    page = fetched[:limit]
    return page, str(position(page[-1])) if len(fetched) > limit else None
