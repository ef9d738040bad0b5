"""The `[databases.NAME]` sections of the configuration."""

from contextlib import suppress
from typing import Self

from pydantic import Field, model_validator

from checkrein.errors import Unavailable
from checkrein.targets.sql.lexing import POSTGRESQL, SQLITE, Lexer
from checkrein.validation import StrictModel
from checkrein.variables import expand


class DatabaseConfig(StrictModel):
    url: str
    read_url: str | None = None
    tables: list[str] = Field(min_length=1)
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

    def may_write_secret(self, sql: str) -> bool:
        """It errs towards yes. An INSERT can fill a column without naming it."""
        lowered = sql.lower()
        for table in self.tables:
            names = [name.lower() for name in self.columns_of(table, self.secret)]
            inserts = table.rpartition(".")[2].lower() in lowered and ("insert" in lowered or "replace" in lowered)
            if names and (inserts or any(name in lowered for name in names)):
                return True
        return False

    def columns_of(self, table: str, qualified: list[str]) -> list[str]:
        """The columns that `ignore` or `secret` names in one table."""
        return [name.removeprefix(f"{table}.") for name in qualified if self._table_of(name) == table]

    def _table_of(self, qualified: str) -> str | None:
        return max((table for table in self.tables if qualified.startswith(f"{table}.")), key=len, default=None)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in (*self.ignore, *self.secret):
            if self._table_of(name) is None:
                raise ValueError(f"{name!r} must be TABLE.COLUMN, with the table spelled as it is in tables")
        if len(set(self.tables)) < len(self.tables):
            raise ValueError("tables names one table twice")
        if not self.url.startswith(("sqlite:///", "sqlite+pysqlite:///", "postgres", "$")):
            raise ValueError("url must start with sqlite:/// or postgresql://")
        if self.url.startswith("postgres") and self.read_url is None:
            raise ValueError("read_url is required on PostgreSQL: a second login, which may only SELECT")
        return self
