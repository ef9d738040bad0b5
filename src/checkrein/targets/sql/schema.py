"""A listed table, as either engine describes it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

from checkrein.journal.records import Json, Key, Shape, Values
from checkrein.targets.sql.config import DatabaseConfig

KIND = "row"

_LITERAL = re.compile(r"""('(?:[^']|'')*'|[-+]?[\d.]+|true|false)(?:::[\w ."\[\](),]+)?""", re.IGNORECASE)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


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
    notes: Json = field(default_factory=dict)
    """What else a model needs to know, such as an enum's labels."""

    def was_filled_in(self, value: Any) -> bool:
        """Whether a value isn't the default. With a default that is computed, that can't be told."""
        if self.generated or value is None:
            return False
        if self.default is None or self.default.upper().startswith("NULL"):
            return True
        literal = _LITERAL.fullmatch(self.default)
        return literal is not None and _comparable(literal[1].replace("''", "'").strip("'")) != _comparable(value)


def _comparable(value: Any) -> object:
    text = str(value)
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text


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

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def misconfigured(self, problem: str) -> Self:
        self.problem, self.is_misconfigured = problem, True
        return self

    def configure(self, config: DatabaseConfig, is_derived: Callable[[Column, set[str]], bool]) -> Self:
        """`is_derived` tells whether a generated column is computed from any of the named ones."""
        secrets, ignored = (config.columns_of(self.name, names) for names in (config.secret, config.ignore))
        if missing := [name for name in (*secrets, *ignored) if name not in self.names]:
            return self.misconfigured(f"has no column {missing[0]!r}, which the configuration names")
        hidden = set(secrets)
        while more := {one.name for one in self.columns if one.generated and is_derived(one, hidden)} - hidden:
            hidden |= more
        for column in self.columns:
            column.secret = column.name in hidden
        self.ignored = tuple(ignored)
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
