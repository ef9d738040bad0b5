"""Appending entries, and reading them back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, cast

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from checkrein.errors import Unavailable
from checkrein.journal.chunk_store import ChunkChecker, chunks_in, keep_chunks
from checkrein.journal.chunks import Chunks, DamagedChunk
from checkrein.journal.concealing import Conceal, concealed_details, redactor
from checkrein.journal.entries import HEADER_VERSION, Entry, Event, RecordsDigest, decode_entry, hash_header
from checkrein.journal.pages import PackedRecords, digest_pages, pack, pack_arguments, unpack, unpack_arguments
from checkrein.journal.records import Json, Records, Row, Shape
from checkrein.journal.sealing import Sealer, masked, shown, to_json
from checkrein.journal.tables import ARGUMENTS_POSITION, entries, head, page_rows
from checkrein.redaction import MASK
from checkrein.store.engine import Transaction

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""

_BATCH = 500
_PAGES_PER_BATCH = 100

_HEAD = sa.select(head.c.seq, head.c.hash)
_LOCK_HEAD = _HEAD.with_for_update()
_MOVE_HEAD = head.update()
_INSERT_ENTRY = entries.insert()
_INSERT_PAGE = page_rows.insert()
_HEADER = sa.select(entries.c.header).where(entries.c.seq == sa.bindparam("seq"))
_PAGES = sa.select(page_rows.c.data).where(page_rows.c.seq == sa.bindparam("seq")).order_by(page_rows.c.position)
_RECORD_PAGES = _PAGES.with_only_columns(page_rows.c.position, page_rows.c.data).where(page_rows.c.position >= 0)
_ARGUMENTS = _PAGES.where(page_rows.c.position == ARGUMENTS_POSITION)


class Draft(msgspec.Struct, frozen=True):
    """An entry that has no place in the chain yet. Each change copies several, which is slow for a dataclass."""

    event: Event
    actor: str
    details: Json = msgspec.field(default_factory=dict)
    arguments: Json | None = None
    records: Records | None = None
    conceal: Conceal | None = None
    """Hides secrets that masking wouldn't recognise, in the arguments and in the details that are prose.

    The default hides those of this entry's own records.
    """
    sealed: tuple[str | None, PackedRecords | None] | None = None
    """The arguments as JSON and the records as pages, once `Journal.seal` has prepared them."""
    arguments_page: str | None = None
    """The sealed arguments, or if they are long, the names of their chunks."""
    chunks: Chunks | None = None
    """All that the pages name."""
    is_staged: bool = False
    """Its chunks have been stored ahead of it."""


def read_head(transaction: Transaction, *, lock: bool = False) -> tuple[int, str]:
    return _only_head(transaction.run(_LOCK_HEAD if lock else _HEAD))


def _only_head(rows: Sequence[tuple[int, str]]) -> tuple[int, str]:
    if len(rows) != 1:
        raise Unavailable("The journal's head is damaged, so nothing can be written. Run: checkrein verify")
    seq, hash_ = rows[0]
    return seq, hash_


def last_seq(transaction: Transaction) -> int:
    """For readers, which go on although the head is damaged."""
    return int(transaction.value(_HEAD) or 0)


def read_entry(transaction: Transaction, seq: int) -> Entry | None:
    """None if it is missing or damaged."""
    header = transaction.value(_HEADER, seq=seq)
    try:
        return None if header is None else decode_entry(header)
    except msgspec.DecodeError:
        return None


def pruned_to(transaction: Transaction) -> int:
    """The last entry that retention has removed."""
    return int(transaction.execute(sa.select(head.c.pruned_to)).scalar() or 0)


def stored_entries(
    transaction: Transaction, progress: Progress | None = None, after: int = 0
) -> Iterator[sa.Row[int, str, str]]:
    """Every `(seq, header, hash)` in order, a batch at a time."""
    query = entries.select().order_by(entries.c.seq).limit(_BATCH)
    batch = query.where(entries.c.seq > after) if after else query
    first, last = after or pruned_to(transaction), last_seq(transaction)
    while rows := transaction.execute(batch).all():
        yield from rows
        if progress:
            progress(rows[-1].seq - first, last - first)
        batch = query.where(entries.c.seq > rows[-1].seq)


def stored_pages(
    transaction: Transaction, after: int = 0, *, arguments_only: bool = False
) -> Iterator[sa.Row[int, int, str]]:
    query = page_rows.select().order_by(page_rows.c.seq, page_rows.c.position).limit(_PAGES_PER_BATCH)
    query = query.where(page_rows.c.position == ARGUMENTS_POSITION) if arguments_only else query
    batch = query.where(page_rows.c.seq > after) if after else query
    while rows := transaction.execute(batch).all():
        yield from rows
        batch = query.where(sa.tuple_(page_rows.c.seq, page_rows.c.position) > (rows[-1].seq, rows[-1].position))


def stored_arguments(transaction: Transaction, seqs: Sequence[int]) -> dict[int, Json]:
    """Masked, for entries that have no records. Any that are damaged are left out."""
    query = sa.select(page_rows.c.seq, page_rows.c.data).where(
        page_rows.c.seq.in_(seqs), page_rows.c.position == ARGUMENTS_POSITION
    )
    found, source = {}, chunks_in(transaction)
    for seq, stored in transaction.execute(query) if seqs else ():
        with suppress(msgspec.DecodeError):
            found[seq] = masked(shown(msgspec.json.decode(unpack_arguments(stored, source), type=dict)))
    return found


class Journal:
    def __init__(self, sealer: Sealer) -> None:
        self._sealer = sealer

    def append(
        self, transaction: Transaction, *drafts: Draft, change: int | Literal["new"] | None = None
    ) -> list[Entry]:
        """Add entries about one change, or about none. Take no other lock after this."""
        return _append(transaction, [self.seal(draft) for draft in drafts], change)

    def records(self, transaction: Transaction, seq: int) -> Records | None:
        """An entry's records with their true values, or None unless they are all there and unaltered."""
        stored, source = _record_pages(transaction, seq), chunks_in(transaction)
        if stored is None:
            return None
        records: Records = {}
        try:
            for _, data in stored:
                page = unpack(data, self._sealer, source)
                records.setdefault(page.shape, []).extend(page.rows)
        except DamagedChunk:
            return None
        return records

    def sound_pages(self, transaction: Transaction, seq: int) -> Sequence[tuple[int, str]] | None:
        stored, checker = _record_pages(transaction, seq), ChunkChecker(transaction)
        return stored if all(checker.is_whole(data) for _, data in stored or ()) else None

    def record_range(
        self, transaction: Transaction, seq: int, start: int, stop: int, *, unseal: bool = False
    ) -> list[tuple[Shape, Row]]:
        """The records from `start` up to `stop`, read from only the pages that hold them."""
        of_entry = (page_rows.c.seq == seq) & (page_rows.c.position >= 0)
        first = (
            sa.select(sa.func.max(page_rows.c.position)).where(of_entry, page_rows.c.position <= start).correlate(None)
        )
        query = sa.select(page_rows.c.position, page_rows.c.data).where(
            of_entry, page_rows.c.position >= first.scalar_subquery(), page_rows.c.position < stop
        )
        found: list[tuple[Shape, Row]] = []
        for position, data in transaction.execute(query.order_by(page_rows.c.position)).all():
            try:
                page = unpack(data, self._sealer if unseal else None, chunks_in(transaction))
            except msgspec.DecodeError:
                continue  # Damaged: `verify` names it, and undo refuses.
            found += [(page.shape, row) for row in page.rows[max(start - position, 0) : stop - position]]
        return found

    def arguments(self, transaction: Transaction, seq: int) -> Json | None:
        """An entry's arguments with their true values, or None unless they are there and unaltered."""
        stored, entry = transaction.value(_ARGUMENTS, seq=seq), read_entry(transaction, seq)
        if entry is None or entry.arguments != digest_pages([(ARGUMENTS_POSITION, stored)]):
            return None
        try:
            arguments: Json = self._sealer.loads(unpack_arguments(stored, chunks_in(transaction)))
        except DamagedChunk:
            return None
        return arguments

    def shown_arguments(self, transaction: Transaction, seq: int, records_seq: int | None = None) -> Json | None:
        """`records_seq` is the entry that holds the call's records, if another one does."""
        stored, entry = transaction.value(_ARGUMENTS, seq=seq), read_entry(transaction, seq)
        try:
            arguments: Json | None = stored and shown(
                msgspec.json.decode(unpack_arguments(stored, chunks_in(transaction)))
            )
        except msgspec.DecodeError:
            return None
        if arguments and entry and entry.version == 1:
            return cast(Json, masked(arguments, self.redactor(transaction, {seq, records_seq or seq})))
        return arguments

    def redactor(self, transaction: Transaction, seqs: Iterable[int]) -> Conceal | None:
        """What hides the secrets of these entries' records. If the key can't open them, it hides everything."""
        conceal = None
        try:
            for seq in seqs:
                conceal = redactor(self.records(transaction, seq), conceal)
        except Unavailable:
            return lambda _text: MASK
        return conceal

    def seal(self, draft: Draft) -> Draft:
        """Do an entry's slow part, which grows with its records. Call it before taking the store's lock."""
        if draft.sealed:
            return draft
        packed = None if draft.records is None else pack(draft.records, self._sealer)
        conceal = draft.conceal or (redactor(draft.records) if packed and packed.has_secrets else None)
        arguments = None if draft.arguments is None else self._sealer.dumps(draft.arguments, conceal)
        chunks = packed.chunks if packed else {}
        page = arguments and pack_arguments(arguments, chunks)
        return replace(draft, conceal=conceal, sealed=(arguments, packed), arguments_page=page, chunks=chunks)


def append_event(transaction: Transaction, event: Event, actor: str, details: Json) -> None:
    """An entry with no arguments or records, which therefore needs no key. Take no other lock after this."""
    _append(transaction, [Draft(event, actor, details)], None)


def _append(transaction: Transaction, sealed: Sequence[Draft], change: int | Literal["new"] | None) -> list[Entry]:
    prepared = [(draft, concealed_details(draft.details, draft.conceal)) for draft in sealed]

    # Every writer waits for this row and keeps it until it commits. So the chain can't fork, and the
    # order of `seq` is the order of commits. All that follows goes with the commit, so that is one round trip.
    locked = transaction.send(_LOCK_HEAD)
    at = transaction.clock()
    seq, previous = _only_head(locked())
    change_id = seq + 1 if change == "new" else change
    appended = []
    for draft, details in prepared:
        arguments, packed = draft.arguments_page, draft.sealed[1] if draft.sealed else None
        seq += 1
        digests = (
            None if arguments is None else digest_pages([(ARGUMENTS_POSITION, arguments)]),
            None if packed is None else RecordsDigest(packed.count, packed.digest),
        )
        entry = Entry(HEADER_VERSION, seq, previous, at, draft.event, draft.actor, details, change_id, *digests)
        header = to_json(entry)
        previous = hash_header(header)
        appended.append(entry)
        transaction.send(_INSERT_ENTRY, seq=seq, header=header, hash=previous)
        if arguments is not None:
            transaction.send(_INSERT_PAGE, seq=seq, position=ARGUMENTS_POSITION, data=arguments)
        for position, data in packed.pages.items() if packed else ():
            transaction.send(_INSERT_PAGE, seq=seq, position=position, data=data)
        if draft.chunks:
            keep_chunks(transaction, seq, draft.chunks, are_stored=draft.is_staged)
    transaction.send(_MOVE_HEAD, seq=seq, hash=previous)
    return appended


def _record_pages(transaction: Transaction, seq: int) -> Sequence[tuple[int, str]] | None:
    """None unless they are as they were written, whatever has become of their chunks."""
    stored, entry = transaction.run(_RECORD_PAGES, seq=seq), read_entry(transaction, seq)
    return stored if entry and entry.records and entry.records.digest == digest_pages(stored) else None
