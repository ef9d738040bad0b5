"""The store's record of the silences that are Checkrein's. No other silence is ever touched."""

import re
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

import sqlalchemy as sa

from checkrein.store.engine import Store
from checkrein.targets.alerting.monitoring.alertmanager import Silence
from checkrein.targets.alerting.tables import silences
from checkrein.times import format_time, parse_time

_KEPT_RETIRED = timedelta(days=1)
_KEPT_UNANSWERED = timedelta(minutes=10)
_MARK = re.compile(r"\[checkrein ([0-9a-f]{16}) until (\S{20,30})\]\s*\Z")


@dataclass(slots=True)
class OwnSilence:
    mute_id: str
    matchers: str
    """Their digest."""
    revision: str
    """A digest of the mute as the silence's comment describes it."""
    ends_at: datetime
    tag: str = field(default_factory=lambda: secrets.token_hex(8))
    silence_id: str | None = None
    retired_at: datetime | None = None
    """Set once the silence is no longer counted on."""

    def mark(self, ends_at: datetime) -> str:
        return f"[checkrein {self.tag} until {format_time(ends_at)}]"

    def end_given_to(self, silence: Silence) -> datetime:
        """The mark comes first, since after a crash Alertmanager may hold an earlier version of the silence."""
        mark = _MARK.search(silence.comment)
        try:
            return parse_time(mark[2]) if mark else self.ends_at
        except ValueError:
            return self.ends_at


Found = tuple[OwnSilence, Silence]


class OwnSilences:
    """Edit the entries in place. What differs is saved by `save`, and when the block ends."""

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.read() as transaction:
            self._saved = {row.tag: OwnSilence(**row._asdict()) for row in transaction.execute(silences.select())}
        self._entries = {tag: replace(entry) for tag, entry in self._saved.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def find(self, listed: Sequence[Silence], now: datetime) -> list[Found]:
        """Each entry's silence, if Alertmanager has it. The other entries are retired, and in time forgotten."""
        by_id = {silence.id: silence for silence in listed}
        # A person's copy of one of ours has its mark too, and a later start.
        by_tag = {}
        if any(entry.silence_id is None for entry in self._entries.values()):
            known = {entry.silence_id for entry in self._entries.values()}
            for silence in sorted(listed, key=lambda one: one.starts_at, reverse=True):
                if silence.id not in known and (mark := _MARK.search(silence.comment)):
                    by_tag[mark[1]] = silence
        found = []
        for entry in list(self._entries.values()):
            match = by_id.get(entry.silence_id) if entry.silence_id else by_tag.get(entry.tag)
            if match:
                entry.silence_id = match.id
                found.append((entry, match))
            else:
                entry.retired_at = entry.retired_at or now
            kept_for = _KEPT_RETIRED if entry.silence_id else _KEPT_UNANSWERED
            if entry.retired_at and now - entry.retired_at > kept_for and (not match or match.is_expired):
                self.forget([entry])
        return found

    def mute_ids(self) -> dict[str, str]:
        """By the id of each silence that Alertmanager has acknowledged."""
        return {entry.silence_id: entry.mute_id for entry in self._entries.values() if entry.silence_id}

    def add(self, entries: Iterable[OwnSilence]) -> None:
        """They are saved at once."""
        self._entries |= {entry.tag: entry for entry in entries}
        self.save()

    def forget(self, entries: Collection[OwnSilence]) -> None:
        for entry in entries:
            del self._entries[entry.tag]

    def save(self) -> None:
        stale = [{"stale": tag} for tag, entry in self._saved.items() if self._entries.get(tag) != entry]
        fresh = [asdict(entry) for tag, entry in self._entries.items() if self._saved.get(tag) != entry]
        if not (stale or fresh):
            return
        with self._store.write() as transaction:
            if stale:
                transaction.execute(silences.delete().where(silences.c.tag == sa.bindparam("stale")), stale)
            if fresh:
                transaction.execute(silences.insert(), fresh)
        self._saved = {tag: replace(entry) for tag, entry in self._entries.items()}
