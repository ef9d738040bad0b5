"""What each engine must offer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from checkrein.changes.target import Images
from checkrein.errors import BadInput, Refused, Unavailable
from checkrein.journal.records import Key, Row, Values
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.sql.schema import Column, Table

NetChange = dict[Table, list[Row]]


def count_verbs(rows: Sequence[Row]) -> dict[str, int]:
    """How many of the rows were inserted, updated and deleted, leaving out the zeros."""
    inserts, deletes = (list(map(itemgetter(image), rows)).count(None) for image in (1, 2))
    counts = {"insert": inserts, "update": len(rows) - inserts - deletes, "delete": deletes}
    return {verb: count for verb, count in counts.items() if count}


@dataclass(slots=True)
class Edits:
    """Writes to one table. Each row has the values of `fields`, which include the key."""

    table: Table
    fields: Sequence[str]
    deletes: list[Values] = field(default_factory=list)
    updates: list[Values] = field(default_factory=list)
    inserts: list[Values] = field(default_factory=list)
    updated_fields: Sequence[str] = ()

    @property
    def inserted_fields(self) -> list[str]:
        return [name for name in self.fields if not self.table.column(name).generated]


class Violation(Refused):
    """A write broke a constraint."""

    def __init__(self, cause: str, table: Table | None = None, keys: Sequence[Key] = (), *, unique: bool = False):
        super().__init__("constraint", cause)
        self.table, self.keys, self.unique = table, keys, unique


class OutsideTheList(Refused):
    def __init__(self, table: str, problem: str = "isn't among the tables that agents may change") -> None:
        super().__init__("not_allowed", f"It would change {table}, which {problem}. Nothing was changed.")


@dataclass(slots=True)
class SetupReport:
    statements: list[str]
    tables: list[Table] = field(default_factory=list)
    stays_open: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """What detach had to leave, as sentences."""

    def require_usable_tables(self) -> None:
        if not self.tables:
            raise BadInput("tables matches no table. Correct the configuration. Nothing was changed.")
        if problems := [f"{table.name} {table.problem}." for table in self.tables if table.is_misconfigured]:
            raise BadInput(f"{' '.join(problems)} Correct the configuration. Nothing was changed.")


@contextmanager
def numbered(number: int, statements: Sequence[str]) -> Iterator[None]:
    """Says in an error which of several statements it is about."""
    try:
        yield
    except (Refused, BadInput) as error:
        if len(statements) > 1:
            error.args = (f"{error.message} That was statement {number} of {len(statements)}, and none was kept.",)
        raise


class Session(ABC):
    """One transaction, which keeps nothing unless it is committed."""

    tables: Mapping[str, Table]
    receipt: str
    """With this, `Database.committed` can tell what became of the transaction."""
    at_hand: Sequence[Images] = ()
    """Images that are in memory already. What is read again, and is the same, needn't be held twice."""

    @property
    def has_ended(self) -> bool:
        """The database rolled the whole transaction back by itself, as a SQLite trigger can make it."""
        return False

    def held_once(self, table: Table, rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """A batch of rows that were read or, if those `at_hand` are the same, those."""
        for side in self.at_hand if rows else ():
            for shape, by_key in side.items():
                if shape.scope == table.shape.scope and by_key.get(table.key_of(rows[0])) == rows[0]:
                    same: list[Any] = list(map(by_key.get, map(table.key_of, rows)))
                    if same == rows:
                        return same
        return rows

    def begin_again(self) -> None:
        """After it `has_ended`, with nothing of what it did before."""
        raise NotImplementedError

    def may_resist_undo(self, net: NetChange) -> bool:
        """Whether only a trial can tell that what has just been done could be undone."""
        return any(table.may_resist_undo for table in net)

    def own_functions(self) -> Collection[str]:
        """The application's functions that may read tables, in lower case."""
        return ()

    @abstractmethod
    def execute(self, statements: Sequence[str]) -> None:
        """Run an agent's statements, confined, and all within one time limit."""

    @abstractmethod
    def write(self, edits: Sequence[Edits], *, deletes_first: bool, in_order: bool) -> None:
        """Foreign keys needn't hold before `check_constraints`. Unless `in_order`, rows may be updated in any order."""

    @abstractmethod
    def check_constraints(self) -> None:
        """Do now what would otherwise wait for the commit."""

    @abstractmethod
    def net_change(self) -> NetChange:
        """Of everything since this was last called, side effects included."""

    @abstractmethod
    def read(self, table: Table, keys: Sequence[Key]) -> dict[Key, Values]:
        """Locks the rows, unless the session was opened only to read."""

    @abstractmethod
    def unset_values(self, table: Table, column: Column) -> Collection[Any]:
        """What a column that was added holds in a row where nobody has set it. Empty if that can't be told."""

    @abstractmethod
    def as_stored(self, column: Column, text: str) -> Any:
        """What a row's image has in a column that is given this text."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def control(self, statement: str) -> None:
        """Run one of the gate's own statements."""

    @contextmanager
    def savepoint(self, *, keep: bool = True) -> Iterator[None]:
        self.control("SAVEPOINT attempt")
        try:
            yield
        except Refused:
            self._end_savepoint(keep=False)
            raise
        self._end_savepoint(keep=keep)

    def _end_savepoint(self, *, keep: bool) -> None:
        if self.has_ended:
            return
        if not keep:
            self.control("ROLLBACK TO attempt")
        self.control("RELEASE attempt")


class Database(ABC):
    engine: str

    def __init__(self, name: str, config: DatabaseConfig) -> None:
        self.name = name
        self.config = config

    @abstractmethod
    def describe(self) -> tuple[str, Iterable[Table]]:
        """The engine's version, and the listed tables."""

    @abstractmethod
    def query(
        self, sql: str, rows: int, cell: int
    ) -> AbstractContextManager[tuple[list[str], Iterable[Sequence[Any]]]]:
        """Column names and rows. The caller reads at most `rows` rows, and `cell` characters of a value."""

    @abstractmethod
    def explain(self, options: Sequence[str], sql: str) -> list[str]:
        """The lines of a statement's plan. It is confined as if it ran."""

    @abstractmethod
    def unattached_tables(self) -> list[str]:
        """Those that a glob matches, and that stay closed until the next attach."""

    @abstractmethod
    def session(self, *, write: bool = True) -> AbstractContextManager[Session]: ...

    @abstractmethod
    def committed(self, receipt: str) -> bool | None:
        """None while that can't be told."""

    @abstractmethod
    def attach(self, owner_url: str | None, *, dry_run: bool, revoke_public: bool) -> SetupReport: ...

    @abstractmethod
    def detach(self, owner_url: str | None, *, dry_run: bool) -> SetupReport: ...

    def not_attached(self, cause: str = "isn't attached") -> Unavailable:
        return Unavailable(
            f"The database {self.name} {cause}. A person must run: checkrein databases attach {self.name}"
        )

    def too_many_rows(self) -> Refused:
        limit = f"It would change more than {self.config.max_rows:,} rows, which is the limit"
        return Refused("too_broad", f"{limit}, so it was rolled back. Do it in smaller batches.")

    def timed_out(self, *, on_a_lock: bool = False) -> Refused:
        if on_a_lock:
            waited = f"waited more than {self.config.lock_seconds:g} s for a lock that someone else holds"
            cause = f"The database {self.name} is busy: it {waited}"
        else:
            cause = f"It ran for more than {self.config.statement_seconds:g} s"
        return Refused("timed_out", f"{cause}, and was stopped. Nothing was changed.")
