"""A change's records as a terminal shows them."""

from collections.abc import Iterator

from rich.console import RenderableType, group
from rich.text import Text

from checkrein.journal.records import Json
from checkrein.presentation.calls import largest_totals, total_heading, total_of_field
from checkrein.presentation.cells import cells
from checkrein.presentation.grids import Folder, Grid, lay_out, verb_of
from checkrein.presentation.spans import Span
from checkrein.presentation.text_diff import table_fields, text_diffs
from checkrein.terminal.tables import plain, table
from checkrein.terminal.text import one_line, safe

_MOST_COLUMNS = 6
_DIFF_STYLES = {" ": "", "-": "red", "+": "green", "@": "cyan"}
_SPAN_STYLES = {"same": "", "changed": "bold underline", "note": "dim italic"}


@group()
def totals_view(change: Json) -> Iterator[RenderableType]:
    """One record speaks for itself."""
    if change["totals"] and change["record_count"] > 1:
        yield Text()
        yield plain("In all, if it runs" if change["is_preview"] else "In all", "bold")
        totals, rest = largest_totals(change["totals"])
        for total in totals:
            yield plain(f"  {total_heading(total)}")
            yield from (plain(f"    {field['field']}: {total_of_field(field)}") for field in total["fields"])
        if rest:
            yield plain(f"  {rest}")


@group()
def records_view(change: Json) -> Iterator[RenderableType]:
    for part in lay_out(change["records"]):
        if isinstance(part, Grid):
            yield from _grid(part, is_preview=change["is_preview"])
        elif isinstance(part, Folder):
            yield Text()
            yield plain(part.title, "bold")
            for file in part.records:
                yield from _record(file, is_preview=change["is_preview"])
        else:
            yield Text()
            yield from _record(part, is_preview=change["is_preview"])


def _grid(grid: Grid, *, is_preview: bool) -> Iterator[RenderableType]:
    # A whole row of many columns wouldn't be readable, so those that change go on in further tables.
    marked = {name for one in grid.records for name in (*one["changed"], *one.get("changed_since", ()))}
    fields = [name for place, name in enumerate(grid.columns) if place < _MOST_COLUMNS or name in marked]
    for start in range(0, len(fields), _MOST_COLUMNS):
        columns = [*(fields[:1] if start else ()), *fields[start : start + _MOST_COLUMNS]]
        rows = [[_state(one, is_preview), *(_grid_cell(one, name) for name in columns)] for one in grid.records]
        yield Text()
        yield plain(f"{grid.title}, continued" if start else grid.title, "bold")
        yield table(["", *columns], rows, wrapping=["", *columns])
    if hidden := [name for name in grid.columns if name not in fields]:
        yield plain(f"Unchanged, and only in --json: {', '.join(hidden)}", "dim")


def _state(record: Json, is_preview: bool) -> Text:
    state = plain(f"{'would be ' * is_preview}{verb_of(record, 'inserted')}")
    return state + Text(", changed since", "yellow") if record.get("changed_since") else state


def _grid_cell(record: Json, field: str) -> Text:
    shown, verb = cells(record, field, "null", indent=None), verb_of(record)
    if verb == "updated" and field in record["changed"]:
        cell = Text.assemble(_cell(shown["before"], "red"), " → ", _cell(shown["after"], "green"))
    else:
        cell = _cell(shown.get("after") or shown["before"], {"created": "green", "deleted": "red"}.get(verb, ""))
    if "now" in shown and field in record["changed_since"]:
        cell = Text.assemble(cell, (" (now ", "yellow"), _cell(shown["now"], "yellow"), (")", "yellow"))
    return cell


def _record(record: Json, *, is_preview: bool) -> Iterator[RenderableType]:
    in_tree = record["layout"] == "tree"
    key = record["name"] if in_tree else " / ".join(filter(None, [record["group"], record["name"]]))
    verb = verb_of(record)
    if set(record.get("volatile", ())) & set(record["key"]):
        key += " (made afresh when it runs)"
    drift = f", and changed since: {', '.join(record['changed_since'])}" if record.get("changed_since") else ""
    yield plain(f"{'├─ ' * in_tree}{key} {'would be ' * is_preview}{verb}{drift}")
    rows: list[list[str | Text]] = []
    diffs = text_diffs(record)
    for field in table_fields(record, diffs):
        changed, shown = field in record["changed"], cells(record, field, "null", indent=None)
        now = Text("unknown", "dim")
        if "now" in record:
            now = _cell(shown.get("now"), "yellow" if field in record["changed_since"] else "")
        before = _cell(shown.get("before"), "red" if changed else "")
        after = _cell(shown.get("after"), "green" if changed else "")
        rows.append([f"{'*' if changed else ' '} {field}", before, after, now])
    if rows:
        yield table(["  Field", "Before", "After", "Now"], rows, wrapping=["Before", "After", "Now"])
    for diff in diffs:
        yield plain(f"  {diff.title}", "bold")
        for mark, spans in diff.lines:
            line = Text("  @@ " if mark == "@" else f"  {mark}", _DIFF_STYLES[mark], overflow="fold")
            yield line.append_tokens((safe(span.text), _SPAN_STYLES[span.role]) for span in spans)


def _cell(spans: list[Span] | None, style: str) -> Text:
    if spans is None:
        return Text("-", "dim")
    return Text(style=style).append_tokens((one_line(span.text), _SPAN_STYLES[span.role]) for span in spans)
