"""The SQL tools and their arguments."""

from collections.abc import Collection
from typing import Self

from pydantic import Field, model_validator

from checkrein.changes.arguments import input_schema
from checkrein.changes.target import Call, Tool
from checkrein.targets.sql.schema import KIND
from checkrein.validation import StrictModel

MOST_STATEMENTS = 100


class Describe(StrictModel):
    database: str


class Query(Describe):
    sql: str = Field(description="One SELECT, or EXPLAIN and any one statement.")
    limit: int = Field(default=200, ge=1, le=1000, description="The most rows to return.")


class Execute(Describe):
    sql: str | None = Field(
        default=None, description="One INSERT, UPDATE, DELETE or MERGE, with its values written out."
    )
    statements: list[str] | None = Field(
        default=None,
        min_length=1,
        max_length=MOST_STATEMENTS,
        description="In place of sql: several such statements, run in order as one transaction. All happen, or none.",
    )
    dry_run: bool | None = Field(default=None, description="Show the rows that would change, and keep nothing.")
    expect_rows: int | None = Field(
        default=None,
        ge=0,
        description="Roll back unless exactly this many rows change, counting cascades and triggers.",
    )

    @model_validator(mode="after")
    def _has_one_of_them(self) -> Self:
        if (self.sql is None) == (self.statements is None):
            raise ValueError("give either sql or statements")
        return self


_TOOLS = (
    (
        "describe_tables",
        Describe,
        None,
        "Show the tables that you may use: SQL dialect, columns, keys and constraints.",
    ),
    ("query_sql", Query, None, "Read rows. Secret columns can't be read, so name the others rather than use *."),
    ("execute_sql", Execute, KIND, "Change rows. Each one is recorded, with cascades, and a person can undo it."),
)


def sql_tools(databases: Collection[str]) -> list[Tool]:
    # Besides these two, a row's key has the columns of its table's own.
    key_fields = ("database", "table", "*")
    tools = [Tool(name, about, input_schema(model), kind, key_fields=key_fields) for name, model, kind, about in _TOOLS]
    for tool in tools:
        tool.input_schema["properties"]["database"]["enum"] = list(databases)
    return tools if databases else []


def statements_in(call: Call) -> list[str]:
    """Of a call whose arguments haven't been validated."""
    sql, several = call.arguments.get("sql"), call.arguments.get("statements")
    return [one for one in (sql, *(several if isinstance(several, list) else [several])) if isinstance(one, str)]
