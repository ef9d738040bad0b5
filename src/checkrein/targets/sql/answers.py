"""What agents and people are told about rows. Every answer is bounded, and says when it was cut."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from checkrein.changes.records.describing import describe_record
from checkrein.journal.records import Json, Records, count_records
from checkrein.targets.sql.database import count_verbs

LONGEST_VALUE = 10_000
LONGEST_ANSWER = 200_000
RECORDS_SHOWN = 20

_LONGEST_NAME = 100


def summarise(records: Records) -> str:
    parts = []
    for shape, rows in records.items():
        counts = (f"{count:,} {verb.removesuffix('e')}ed" for verb, count in count_verbs(rows).items())
        parts.append(f"{dict(shape.scope)['table']}: {', '.join(counts)}")
    return "; ".join(parts) or "No row changed"


class _Allowance:
    def __init__(self) -> None:
        self.characters = LONGEST_ANSWER
        self.cut_a_value = False

    def fit(self, value: Any) -> Any:
        longest = LONGEST_VALUE if self.characters >= 0 else _LONGEST_NAME  # One row may pass the whole allowance.
        if isinstance(value, str) and len(value) > longest:
            value, self.cut_a_value = f"{value[:longest]}…", True
        self.characters -= len(str(value)) + 3
        return value


def query_answer(columns: list[str], rows: Iterable[Sequence[Any]], limit: int) -> Json:
    allowance, notes = _Allowance(), []
    columns = [name[:_LONGEST_NAME] for name in columns]  # SQLite names a column by its whole expression.
    shown: list[list[Any]] = []
    for row in rows:
        if len(shown) == limit or allowance.characters < 0:
            notes.append(f"Only the first {len(shown):,} rows are shown. Narrow the query, or use count(*).")
            break
        shown.append([allowance.fit(value) for value in row])
    if allowance.cut_a_value:
        notes.append(f"Values that end in … were cut, at {LONGEST_VALUE:,} characters or fewer.")
    answer = {"columns": columns, "rows": shown, "rows_returned": len(shown), "truncated": bool(notes)}
    return answer | ({"message": " ".join(notes)} if notes else {})


def change_answer(summary: str, records: Records) -> Json:
    allowance, shown, count = _Allowance(), [], count_records(records)
    for shape, row in islice(((shape, row) for shape, rows in records.items() for row in rows), RECORDS_SHOWN):
        if allowance.characters < 0:
            break
        record = describe_record(shape, row)
        images = {
            name: record[name] and {column: allowance.fit(value) for column, value in record[name].items()}
            for name in ("before", "after")
        }
        shown.append({"kind": shape.kind, "key": record["key"]} | images)
    truncated = len(shown) < count or allowance.cut_a_value
    return {"summary": summary, "row_count": count, "records": shown, "truncated": truncated}
