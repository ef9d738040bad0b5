"""A change's records as a terminal shows them."""

import json
from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from checkrein.journal.records import Json
from checkrein.presentation.grids import Grid, lay_out, verb_of
from checkrein.presentation.text_diff import table_fields, text_diffs
from checkrein.terminal.tables import plain, table
from checkrein.terminal.text import safe

_MOST_COLUMNS = 6
_DIFF_STYLES = {" ": "", "-": "red", "+": "green", "@": "cyan"}


@group()
def records_view(change: Json) -> Iterator[RenderableType]:
    for part in lay_out(change["records"]):
        if isinstance(part, Grid):
            yield from _grid(part, is_preview=change["is_preview"])
        else:
            yield from _record(part, is_preview=change["is_preview"])


def _grid(grid: Grid, *, is_preview: bool) -> Iterator[RenderableType]:
    # An update's changed cells are always shown. A whole row of many columns wouldn't be readable.
    updated = {name for one in grid.records if verb_of(one) == "updated" for name in one["changed"]}
    columns = [name for place, name in enumerate(grid.columns) if place < _MOST_COLUMNS or name in updated]
    rows = [[_state(record, is_preview), *(_grid_cell(record, name) for name in columns)] for record in grid.records]
    yield Text()
    yield plain(grid.title, "bold")
    yield table(["", *columns], rows, wrapping=["", *columns])
    if hidden := [name for name in grid.columns if name not in columns]:
        yield plain(f"Only in --json: {', '.join(hidden)}", "dim")


def _state(record: Json, is_preview: bool) -> Text:
    state = plain(f"{'would be ' * is_preview}{verb_of(record, 'inserted')}")
    return state + Text(", changed since", "yellow") if record.get("changed_since") else state


def _grid_cell(record: Json, field: str) -> Text:
    before, after = record["before"], record["after"]
    if before and after and field in record["changed"]:
        cell = Text.assemble(_cell(before, field, "red"), " → ", _cell(after, field, "green"))
    else:
        cell = _cell(after or before, field, "" if before and after else "green" if after else "red")
    if record.get("now") and field in record["changed_since"]:
        cell = Text.assemble(cell, (" (now ", "yellow"), _cell(record["now"], field, "yellow"), (")", "yellow"))
    return cell


def _record(record: Json, *, is_preview: bool) -> Iterator[RenderableType]:
    key = " / ".join(str(part) for part in record["key"].values() if part is not None)
    verb = verb_of(record)
    drift = f", and changed since: {', '.join(record['changed_since'])}" if record.get("changed_since") else ""
    yield Text()
    yield plain(f"{record['kind']} {key} {'would be ' * is_preview}{verb}{drift}")
    rows: list[list[str | Text]] = []
    diffs = text_diffs(record)
    for field in table_fields(record, diffs):
        changed = field in record["changed"]
        now = Text("unknown", "dim")
        if "now" in record:
            now = _cell(record["now"], field, "yellow" if field in record["changed_since"] else "")
        before = _cell(record["before"], field, "red" if changed else "")
        after = _cell(record["after"], field, "green" if changed else "")
        rows.append([f"{'*' if changed else ' '} {field}", before, after, now])
    yield table(["  Field", "Before", "After", "Now"], rows, wrapping=["Before", "After", "Now"])
    for diff in diffs:
        yield plain(f"  {diff.title}", "bold")
        for mark, line in diff.lines:
            yield Text(f"  @@ {line}" if mark == "@" else safe(f"  {mark}{line}"), _DIFF_STYLES[mark], overflow="fold")


def _cell(image: Json | None, field: str, style: str) -> Text:
    if image is None:
        return Text("-", "dim")
    value = image[field]
    return plain(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), style)
