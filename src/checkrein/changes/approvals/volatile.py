"""The fields of a held call's preview that will be made afresh when it runs."""

from checkrein.journal.journal import read_entry
from checkrein.journal.records import Json, Shape
from checkrein.store.engine import Transaction


def read_volatile(transaction: Transaction, seq: int) -> list[Json]:
    """Only a held call's entry names any."""
    entry = read_entry(transaction, seq)
    return (entry.details.get("volatile") if entry else None) or []


def fields_in(volatile: list[Json], shape: Shape) -> list[str]:
    place = shape.kind, dict(shape.scope)
    return [name for one in volatile if (one["kind"], dict(one["scope"])) == place for name in one["fields"]]
