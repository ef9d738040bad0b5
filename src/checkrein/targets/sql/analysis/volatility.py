"""Which columns of a change would hold other values if it ran again on the same data.

An approval lets only these differ from the preview. So a value that reads other rows is never among them.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from checkrein.targets.sql.analysis.clauses import Tokens, Write
from checkrein.targets.sql.analysis.expressions import is_volatile, other_calls, reads_other_rows
from checkrein.targets.sql.database import NetChange, count_verbs
from checkrein.targets.sql.schema import Column, Table, picker

Functions = Callable[[], Collection[str]]
"""Gives the application's functions that may read tables. It is called only if that matters."""


def volatile_columns(
    writes: Sequence[Write], net: NetChange, logs: set[Table], functions: Functions
) -> dict[Table, set[str]]:
    """`writes` are the agent's own. `logs` are the tables in which triggers noted the change."""
    events = {table: set(count_verbs(rows)) for table, rows in net.items()}
    fired = {table: [one for one in table.triggers if one.events & events[table]] for table in net}
    by_triggers = [write for triggers in fired.values() for trigger in triggers for write in trigger.writes]
    found = {}
    for table in net:
        own = [write for write in writes if table.is_target_of(write)]
        assigned = list(_assignments(table, [*own, *filter(table.is_target_of, by_triggers)], functions))
        names = {name for name, value in assigned if value} - {name for name, value in assigned if value is None}
        if "insert" in events[table] and not own:
            names |= {column.name for column in table.columns if column.automatic}
        names |= {name for name in table.names for trigger in fired[table] if name.lower() in trigger.fills}
        found[table] = names if events[table] != {"delete"} else set()
    for _ in net:  # A new key may be handed down through several tables.
        for table in net:
            found[table] |= set(_references_to_new_keys(table, net, found))
    if any(names for table, names in found.items() if table not in logs):
        found |= {table: set(table.names) for table in logs}  # A log may quote the whole row.
    return {table: table.with_derived(names) for table, names in found.items()}


def _assignments(table: Table, writes: Sequence[Write], functions: Functions) -> Iterator[tuple[str, bool | None]]:
    """Whether each value that a column is given is volatile, or None if it comes from other rows."""
    for write in writes:
        if write.values is None:
            yield from ((name, None) for name in table.names)
            continue
        given = set()
        for column, expression in table.assigned_by(write):
            given.add(column.name)
            calls = other_calls(expression) if is_volatile(expression) else ()
            is_open = reads_other_rows(expression, joins=write.joins) or any(name in functions() for name in calls)
            yield column.name, None if is_open else _is_made_up(column, expression, write.verb == "insert")
        if write.verb == "insert":
            yield from ((one.name, one.automatic) for one in table.columns if one.name not in given)


def _is_made_up(column: Column, expression: Tokens, is_insert: bool) -> bool:
    only = expression[0] if len(expression) == 1 else None
    if only and (only.keyword == "default" or (only.keyword == "null" and is_insert and column.serial)):
        return column.automatic
    return is_volatile(expression) or bool(only and only.content.lower() == "now" and "time" in column.type)


def _references_to_new_keys(table: Table, net: NetChange, volatile: dict[Table, set[str]]) -> Iterator[str]:
    parents = {parent.name: parent for parent in net}
    for link in table.foreign_keys:
        parent = parents.get(link.table)
        if parent and not volatile[parent].isdisjoint(link.references):
            key, reference = picker(parent.positions(link.references)), picker(table.positions(link.columns))
            new = {key(after) for _, before, after in net[parent] if after and not before}
            if any(after and reference(after) in new for _, _, after in net[table]):
                pairs = zip(link.columns, link.references, strict=True)
                yield from (name for name, referred in pairs if referred in volatile[parent])
