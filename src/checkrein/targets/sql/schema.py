"""A listed table, as either engine describes it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

from checkrein.journal.records import Json, Key, Shape, Values
from checkrein.targets.sql.analysis.clauses import Tokens, Write
from checkrein.targets.sql.analysis.triggers import Trigger
from checkrein.targets.sql.config import DatabaseConfig

KIND = "row"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quoted_list(names: Iterable[str], prefix: str = "") -> str:
    return ", ".join(prefix + quoted(name) for name in names)


def picker(positions: Sequence[int]) -> Callable[[Values], tuple[Any, ...]]:
    """Gives a tuple for one position too."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


@dataclass(slots=True)
class Column:
    name: str
    type: str
    nullable: bool
    default: str | None = None
    generated: bool = False
    secret: bool = False
    always_identity: bool = False
    serial: bool = False
    """The database numbers it, with no default to show for that."""
    automatic: bool = False
    """Left out of an insert, it gets a value that can't be foretold."""
    sources: Collection[str] = ()
    """The columns from which a generated one is computed."""
    notes: Json = field(default_factory=dict)
    """What else a model needs to know, such as an enum's labels."""

    @property
    def is_required(self) -> bool:
        return not (self.nullable or self.default or self.generated)


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: Sequence[str]
    table: str
    references: Sequence[str]
    on_delete: str
    on_update: str


@dataclass(eq=False)
class Table:
    database: str
    name: str
    """As the configuration spells it."""
    sql_name: str = ""
    columns: list[Column] = field(default_factory=list)
    key: tuple[str, ...] = ()
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    ignored: tuple[str, ...] = ()
    """As configured, and those that are `stamped`."""
    stamped: tuple[str, ...] = ()
    """The columns to which a trigger gives a fresh value on each update."""
    triggers: list[Trigger] = field(default_factory=list)
    indexes: Collection[str] = ()
    """The virtual tables to which its triggers write, in lower case."""
    row_security: bool = False
    has_other_rules: bool = False
    """Rewrite rules, or constraints that its older rows may break."""
    problem: str | None = None
    """Why agents can't change it, as the rest of a sentence that begins with its name."""
    is_misconfigured: bool = False
    """Then it can't be read either, because a secret might show."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.secret)

    @cached_property
    def shape(self) -> Shape:
        scope = (("database", self.database), ("table", self.name))
        types = tuple(column.type for column in self.columns)
        derived = tuple(column.name for column in self.columns if column.generated)
        return Shape(KIND, self.key, self.names, scope, self.ignored, self.secrets, types, derived)

    @cached_property
    def key_of(self) -> Callable[[Values], Key]:
        return picker([self.names.index(name) for name in self.key])

    @property
    def may_resist_undo(self) -> bool:
        return bool(self.triggers) or self.row_security or self.has_other_rules

    @property
    def unattached_columns(self) -> list[str]:
        """As TABLE.COLUMN, those that were added beside a secret, and that can't be read until the next attach."""
        return []

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def positions(self, names: Iterable[str]) -> list[int]:
        """SQLite gives a foreign key's columns in whatever case they were typed."""
        lowered = [name.lower() for name in self.names]
        return [self.names.index(name) if name in self.names else lowered.index(name.lower()) for name in names]

    def with_derived(self, names: Iterable[str]) -> set[str]:
        """These columns, and the generated ones that are computed from them."""
        found = set(names)
        while more := {column.name for column in self.columns if not found.isdisjoint(column.sources)} - found:
            found |= more
        return found

    def is_target_of(self, write: Write) -> bool:
        name = self.name.lower()
        return name in (write.table, f"{write.schema}.{write.table}") or name.endswith(f".{write.table}")

    def may_write_to(self, other: "Table") -> bool:
        """By a trigger."""
        return any(one.hides_writes or any(map(other.is_target_of, one.writes)) for one in self.triggers)

    def assigned_by(self, write: Write) -> Iterator[tuple[Column, Tokens]]:
        places = {place for place, _ in write.values or ()}
        # Without a list of columns, PostgreSQL counts the generated ones, and SQLite doesn't.
        in_order = [one for one in self.columns if len(places) == len(self.columns) or not one.generated]
        columns: dict[str | int, Column] = {one.name.lower(): one for one in self.columns}
        columns.update(enumerate(in_order))
        return ((columns[place], expression) for place, expression in write.values or () if place in columns)

    def misconfigured(self, problem: str) -> Self:
        self.problem, self.is_misconfigured = problem, True
        return self

    def configure(self, config: DatabaseConfig) -> Self:
        secrets, ignored = (config.columns_of(self.name, names) for names in (config.secret, config.ignore))
        if missing := [name for name in (*secrets, *ignored) if name not in self.names]:
            return self.misconfigured(f"has no column {missing[0]!r}, which the configuration names")
        hidden = self.with_derived(secrets)
        for column in self.columns:
            column.secret = column.name in hidden
        stamps = {name for one in self.triggers for name in one.stamps}
        self.stamped = tuple(name for name in self.names if name.lower() in stamps and name not in self.key)
        self.ignored = tuple(dict.fromkeys((*ignored, *self.stamped)))
        if not self.key:
            self.problem = "has no primary key or unique NOT NULL columns, so undo couldn't find its rows"
        elif hidden & set(self.key):
            self.problem = "has a secret column in its key, which every record shows"
        return self

    def describe(self) -> Json:
        def column(one: Column) -> Json:
            more = {"default": None if one.secret else one.default, "generated": one.generated, "secret": one.secret}
            facts = {name: value for name, value in (more | one.notes).items() if value}
            return {"name": one.name, "type": one.type, "nullable": one.nullable} | facts

        described: Json = {"name": self.name, "writable": self.problem is None}
        if self.problem:
            described["problem"] = f"It {self.problem}."
        if self.is_misconfigured:
            return described
        return described | {
            "sql_name": self.sql_name,
            "columns": [column(one) for one in self.columns],
            "key": list(self.key),
            "foreign_keys": [{name: getattr(one, name) for name in one.__slots__} for one in self.foreign_keys],
            "constraints": self.constraints,
        }
