"""What the application's triggers do that the configuration hasn't allowed for, as far as their text shows."""

from collections.abc import Collection, Iterator

from checkrein.targets.sql.analysis.clauses import Tokens
from checkrein.targets.sql.analysis.triggers import Trigger, assignments_in
from checkrein.targets.sql.schema import Table
from checkrein.text import listed

_MOST_NAMED = 10


def cautions(tables: Collection[Table]) -> Iterator[str]:
    for table in tables:
        if copies := sorted({name for trigger in table.triggers for name in _copies(trigger, table, tables)}):
            yield (
                f"Triggers on {table.name} may copy a secret to {listed(copies, _MOST_NAMED)}, which agents can read. "
                "List the columns that hold the copy under secret too."
            )
        if not table.problem and (closed := sorted(set(_closed_targets(table, tables)))):
            yield (
                f"Triggers on {table.name} write to {listed(closed, _MOST_NAMED)}, which agents may not change, "
                "so a call that fires them is refused. A table that they write to must be listed, and have a key."
            )


def _closed_targets(table: Table, tables: Collection[Table]) -> Iterator[str]:
    for write in (write for trigger in table.triggers for write in trigger.writes):
        if write.table not in table.indexes and not any(one.is_target_of(write) and not one.problem for one in tables):
            yield ".".join(filter(None, (write.schema, write.table)))


def _copies(trigger: Trigger, source: Table, tables: Collection[Table]) -> Iterator[str]:
    """Readable columns that are given a secret, or the whole table where the text doesn't say which."""
    secrets, holders = {name.lower() for name in source.secrets}, set[str]()
    if not secrets:
        return
    for to, value in assignments_in(trigger.tokens):
        if to[0].keyword != "new" and _carries(value, secrets, holders):
            holders.add(to[0].content.lower())
    for write in trigger.writes:
        for table in (one for one in tables if one.is_target_of(write)):
            if write.values is not None and not any(value and value[-1].source == "*" for _, value in write.values):
                given = (column for column, value in table.assigned_by(write) if _carries(value, secrets, holders))
                yield from (f"{table.name}.{column.name}" for column in given if not column.secret)
            elif not table.secrets and _carries(write.rest, secrets, holders):
                yield table.name


def _carries(value: Tokens, secrets: set[str], holders: set[str]) -> bool:
    """It names a secret, a variable that holds one, or the whole row, unless as in `to_jsonb(NEW) - 'password'`."""
    names = {token.content.lower() for token in value if token.kind in ("word", "quoted")}
    removed = {token.content.lower() for token in value if token.kind == "text"}
    words = [*(token.keyword for token in value), None, None]
    has_row = any(
        word in ("new", "old") and (words[n + 1] != "." or words[n + 2] == "*") for n, word in enumerate(words)
    )
    return bool(names & (secrets | holders)) or (has_row and not (secrets <= removed and "-" in words))
