"""Who wrote each field of a setting. Whoever undoes or redoes a change isn't the author of what comes back."""

from collections.abc import Iterable
from typing import Any

import msgspec

from checkrein.journal.sealing import masked_field
from checkrein.targets.alerting.ids import digest

_MOST_REMEMBERED = 200


class Past(msgspec.Struct, omit_defaults=True):
    authors: dict[str, str] = {}
    """Who wrote each value that has since been replaced, oldest first."""
    twins: list[str] = []
    """The rows that had the same identity when this one was deleted."""

    def remember(self, values: Iterable[tuple[str, Any, str]]) -> None:
        """Takes `(field, value, author)`."""
        for field, value, author in values:
            self.authors.pop(key := _key(field, value), None)
            self.authors[key] = author
        self.authors = dict(list(self.authors.items())[-_MOST_REMEMBERED:])

    def author(self, field: str, value: Any) -> str | None:
        return self.authors.get(_key(field, value))


def _key(field: str, value: Any) -> str:
    # Masked first, so that the store holds nothing to test a guess of a secret against.
    return digest([field, masked_field(field, value)])[:12]
