"""The terms of a call and of its records. They come from what is stored masked, so no secret is among them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from checkrein.changes.search.terms import exact_term, record_ids, terms_in
from checkrein.journal.chunks import Source
from checkrein.journal.pages import shown_columns
from checkrein.journal.records import Json
from checkrein.journal.sealing import PREFIX, masked, masked_field, shown

_NAMING_FIELD = re.compile(r"name|title|label|path|server|host|email|slug|summary|pattern", re.IGNORECASE)
_MOST_OF_A_NAME = 300
_MOST_OF_AN_ARGUMENT = 4000
_MOST_OF_ARGUMENTS = 16_000
# On SQLite the switch waits while terms are stored, so one change's characters are limited.
_NAMES_UP_TO = 3_000_000
_KEYS_UP_TO = 5_000_000

_decode_arguments = msgspec.json.Decoder(dict[str, Any]).decode


def call_terms(agent: str, details: Json, stored_arguments: str | None, *, is_old: bool = False) -> set[str]:
    """`is_old` is for the entries of a release that knew fewer kinds of secret."""
    said = [details.get(name) or "" for name in ("summary", "evidence", "message", "tool", "code")]
    arguments = _decode_arguments(stored_arguments or "{}")
    arguments = shown(arguments) if PREFIX in (stored_arguments or "") else arguments
    if is_old:
        said, arguments = masked([said, arguments])
    given = " ".join(_texts(arguments.values(), _MOST_OF_AN_ARGUMENT))[:_MOST_OF_ARGUMENTS]
    filters = {"agent": agent, "run": details.get("run"), "kind": details.get("kind")}
    return terms_in([*said, given]) | {exact_term(name, value) for name, value in filters.items() if value}


def record_terms(pages: Mapping[int, str], source: Source, *, with_words: bool, is_old: bool = False) -> dict[int, str]:
    """By page: a term for each record, and the words of the keys and of the names, before and after."""
    found: dict[int, str] = {}
    spent = 0
    for position, data in pages.items():
        with_names = with_words and spent < _NAMES_UP_TO
        shape, keys, columns = shown_columns(data, source, _NAMING_FIELD.search if with_names else lambda _name: False)
        terms = set[str]()
        if with_words and spent < _KEYS_UP_TO:
            texts = [value for _, value in shape.scope]
            for name, values in columns:
                values = [masked_field(name, one) for one in values] if is_old else values
                if name in shape.key and set(map(type, values)) == {int} and 0 <= min(values) <= max(values) < 2**64:
                    terms.update(map(str, values))  # Each is a word as it is.
                else:
                    texts += _texts(values, _MOST_OF_A_NAME)
            terms |= terms_in(texts)
            spent += sum(map(len, terms))
        found[position] = " _".join([" ".join(terms), *record_ids(shape, keys)])
    return found


def _texts(values: Iterable[Any], longest: int) -> Iterator[str]:
    for value in values:
        if type(value) in (str, int):
            yield str(value)[:longest]
        elif isinstance(value, dict):
            yield from _texts([*value, *value.values()], longest)
        elif isinstance(value, list | tuple):
            yield from _texts(value, longest)
        elif isinstance(value, float):
            yield str(value)
