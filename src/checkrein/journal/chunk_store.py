"""Keeps each chunk once, for as long as an entry uses it. Hold the journal's head to write here."""

from collections.abc import Iterator, Sequence

import msgspec
import sqlalchemy as sa

from checkrein.errors import Unavailable
from checkrein.journal.chunks import Chunks, DamagedChunk, Source, checked_pieces
from checkrein.journal.pages import chunk_names
from checkrein.journal.tables import chunk_rows, chunk_uses
from checkrein.store.engine import Transaction

_NAMES_AT_A_TIME = 900
_MOST_REMEMBERED = 20_000
_IS_NAMED = chunk_rows.c.name.in_(sa.bindparam("names", expanding=True))
_PRESENT = sa.select(chunk_rows.c.name).where(_IS_NAMED)
_READ = chunk_rows.select().where(_IS_NAMED)
_DELETE_UNUSED = chunk_rows.delete().where(_IS_NAMED, ~sa.exists().where(chunk_uses.c.name == chunk_rows.c.name))


def chunks_in(transaction: Transaction) -> Source:
    return lambda names: {row.name: row.data for row in transaction.execute(_READ, {"names": names})}


class ChunkChecker:
    """A chunk that neighbouring entries share is read once."""

    def __init__(self, transaction: Transaction) -> None:
        self._source = chunks_in(transaction)
        self._sound: set[bytes] = set()

    def is_whole(self, page: object) -> bool:
        """Whether the chunks that it names are all there and unaltered."""
        if len(self._sound) > _MOST_REMEMBERED:
            self._sound.clear()
        try:
            if names := [name for name in chunk_names(page) if name not in self._sound]:
                self._sound.update(name for name, _ in zip(names, checked_pieces(names, self._source), strict=True))
        except msgspec.DecodeError:
            return False
        return True


def keep_chunks(transaction: Transaction, seq: int, chunks: Chunks, *, are_stored: bool = False) -> None:
    """Those that are there already are checked, unless `are_stored` says that this has just been done."""
    for names in _batches(list(chunks)):
        if are_stored:
            present = set(transaction.execute(_PRESENT, {"names": names}).scalars())
        else:
            present = set(stored := chunks_in(transaction)(names))
            _require_sound({name: data for name, data in stored.items() if data != chunks[name]})
        if missing := [{"name": name, "data": chunks[name]} for name in names if name not in present]:
            transaction.execute(chunk_rows.insert(), missing)
        transaction.execute(chunk_uses.insert(), [{"seq": seq, "name": name} for name in names])


def release_chunks(transaction: Transaction, uses: sa.ColumnElement[bool]) -> int:
    """Removes these uses, and the chunks that have no other. Returns how many chunks that was."""
    used = set(transaction.execute(chunk_uses.delete().where(uses).returning(chunk_uses.c.name)).scalars())
    return sum(transaction.execute(_DELETE_UNUSED, {"names": names}).rowcount for names in _batches(list(used)))


def _require_sound(chunks: Chunks) -> None:
    """Their bytes aren't ours, but another release of zstd may have compressed them."""
    try:
        list(checked_pieces(list(chunks), lambda _names: chunks))
    except DamagedChunk:
        raise Unavailable(
            "The journal has a damaged copy of these records, so a change to them couldn't be undone. "
            "Run: checkrein verify. Then restore a backup, or erase the changes that it names."
        ) from None


def _batches(names: Sequence[bytes]) -> Iterator[Sequence[bytes]]:
    return (names[start : start + _NAMES_AT_A_TIME] for start in range(0, len(names), _NAMES_AT_A_TIME))
