"""Keeps a secret that is masked in a change's records out of the text beside them."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import msgspec

from checkrein.journal.records import Json, Records, Values, batches, columns, looks_small
from checkrein.journal.sealing import has_secret_field, is_named_secret, masked
from checkrein.redaction import KnownSecrets, is_secret_name, might_hold_secret, secrets_in

Conceal = Callable[[str], str]

PROSE = ("summary", "evidence", "message", "cannot_undo")
"""The details of an entry that may quote its call."""


def redactor(records: Records | None, also: Conceal | None = None) -> Conceal | None:
    """What hides the records' secrets in any text, after `also` has hidden its own. None if there is nothing to hide.

    It reads every record, so call it before taking the store's lock.
    """
    known = KnownSecrets(_in_records(records or {}))
    if not known:
        return also
    return known.hide if also is None else lambda text: known.hide(also(text))


def concealed_details(details: Json, conceal: Conceal | None) -> Json:
    """Details are only ever shown, so their secrets are dropped rather than sealed."""
    if conceal:
        details = details | {name: conceal(details[name]) for name in PROSE if details.get(name)}
    return cast(Json, masked(details))


def _in_records(records: Records) -> Iterator[str]:
    for shape, rows in batches(records):
        if looks_small(rows) and not has_secret_field(shape) and not might_hold_secret(msgspec.json.encode(rows)):
            continue
        searched: dict[str, Values] = {}
        for name, column in columns(shape, rows):
            if name in shape.secret or is_secret_name(name):
                yield from all_of_secret(column)
            elif column != searched.get(name) and _might_hold_secret(column):
                yield from _within(column)
            searched[name] = column


def _might_hold_secret(column: Values) -> bool:
    text = msgspec.json.encode(column)
    return b'"' in text and might_hold_secret(text)


def all_of_secret(value: Any) -> Iterator[str]:
    """Of a value that is secret throughout. A call may quote one line of it, or the password in it."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from all_of_secret(item)
    elif value is not None and not isinstance(value, bool):
        yield from _with_lines(str(value))
        yield from secrets_in(str(value))


def _within(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        for secret in secrets_in(value):
            yield from _with_lines(secret)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from all_of_secret(item) if is_named_secret(name, item) else _within(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _within(item)


def _with_lines(secret: str) -> list[str]:
    return [secret, *secret.splitlines()] if "\n" in secret else [secret]
