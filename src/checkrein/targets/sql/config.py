"""The `[databases.NAME]` sections of the configuration."""

from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Self

from pydantic import Field, model_validator

from checkrein.errors import Unavailable
from checkrein.targets.sql.lexing import POSTGRESQL, SQLITE, Lexer
from checkrein.validation import StrictModel
from checkrein.variables import expand


def is_glob(entry: str) -> bool:
    return any(mark in entry for mark in "*?[")


class DatabaseConfig(StrictModel):
    url: str
    read_url: str | None = None
    tables: list[str] = Field(min_length=1)
    """Names and globs. One that starts with ! is an exclusion, wherever it stands."""
    ignore: list[str] = Field(default_factory=list)
    secret: list[str] = Field(default_factory=list)
    ask_above_rows: int | None = Field(default=None, ge=0)
    max_rows: int = Field(default=100_000, ge=1, le=1_000_000)
    statement_seconds: float = Field(default=30, ge=0.01, le=3600)
    lock_seconds: float = Field(default=5, ge=0.01, le=3600)

    @property
    def is_sqlite(self) -> bool:
        with suppress(Unavailable):  # An unset variable is reported on connecting.
            return expand(self.url).startswith("sqlite")
        return self.url.startswith("sqlite")

    @property
    def lexer(self) -> Lexer:
        return SQLITE if self.is_sqlite else POSTGRESQL

    @property
    def inclusions(self) -> list[str]:
        return [entry for entry in self.tables if not entry.startswith("!")]

    @property
    def has_globs(self) -> bool:
        return any(map(is_glob, self.inclusions))

    def matches(self, entry: str, table: str) -> bool:
        """On PostgreSQL a name or a glob with no schema is for `public`, and on SQLite case doesn't matter."""
        if self.is_sqlite:
            entry, table = entry.lower(), table.lower()
        else:
            entry, table = (name if "." in name else f"public.{name}" for name in (entry, table))
        return entry == table or fnmatchcase(table, entry)

    def excludes(self, table: str) -> bool:
        return any(self.matches(entry[1:], table) for entry in self.tables if entry.startswith("!"))

    def may_write_secret(self, sql: str) -> bool:
        """It errs towards yes. An INSERT can fill a column without naming it."""
        lowered = sql.lower()
        for table in filter(None, map(self.table_of, self.secret)):
            names = [name.lower() for name in self.columns_of(table, self.secret)]
            inserts = table.rpartition(".")[2].lower() in lowered and ("insert" in lowered or "replace" in lowered)
            if names and (inserts or any(name in lowered for name in names)):
                return True
        return False

    def columns_of(self, table: str, qualified: list[str]) -> list[str]:
        """The columns that `ignore` or `secret` names in one table."""
        return [name.removeprefix(f"{table}.") for name in qualified if self.table_of(name) == table]

    def table_of(self, qualified: str) -> str | None:
        """The listed table that `TABLE.COLUMN` is in."""
        table = max((one for one in self.inclusions if qualified.startswith(f"{one}.")), key=len, default=None)
        stem = qualified.rpartition(".")[0]
        if table is None and stem and any(is_glob(one) and self.matches(one, stem) for one in self.inclusions):
            table = stem
        return None if table is None or self.excludes(table) else table

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in (*self.ignore, *self.secret):
            if self.table_of(name) is None:
                raise ValueError(f"{name!r} must be TABLE.COLUMN, with the table spelled as it is in tables")
        if not self.inclusions:
            raise ValueError('tables has only exclusions; add "*" to list all the other tables')
        if len(set(self.tables)) < len(self.tables):
            raise ValueError("tables names one table twice")
        if not self.url.startswith(("sqlite:///", "sqlite+pysqlite:///", "postgres", "$")):
            raise ValueError("url must start with sqlite:/// or postgresql://")
        if self.url.startswith("postgres") and self.read_url is None:
            raise ValueError("read_url is required on PostgreSQL: a second login, which may only SELECT")
        return self
