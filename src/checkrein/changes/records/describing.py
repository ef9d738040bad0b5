"""One record as people see it: before, after and now, with its secrets masked."""

from collections.abc import Sequence

from checkrein.changes.compare import differing_fields
from checkrein.changes.records.masked_changes import changed_secrets, secret_lines
from checkrein.changes.search.terms import record_id
from checkrein.changes.target import Images, Label, Presenting
from checkrein.journal.records import Json, Row, Shape, Values
from checkrein.journal.sealing import masked_field
from checkrein.redaction import MASK

PLAINLY = Presenting()
"""For the records of a target that is no longer configured."""


def describe_record(
    shape: Shape,
    row: Row,
    current: Images | None = None,
    *,
    in_effect: bool = True,
    volatile: Sequence[str] = (),
    presenter: Presenting = PLAINLY,
) -> Json:
    # Fields are compared in clear, so that a changed secret is marked although it isn't shown.
    key, before, after = row
    stored = {"before": before, "after": after} | ({} if current is None else {"now": current[shape].get(key)})
    clear = {side: values and presenter.readable(shape, values) for side, values in stored.items()}
    record: Json = {
        "kind": shape.kind,
        "key": dict(shape.scope) | (_shown(shape, shape.key, key) or {}),
        "scope": dict(shape.scope),
        **{side: _shown(shape, shape.fields, values) for side, values in clear.items()},
        "changed": differing_fields(shape, before, after),
        "layout": presenter.layout(shape),
    }
    shown_key = tuple(record["key"][name] for name in shape.key)
    record["record_id"] = record_id(shape, shown_key)
    record |= presenter.record_label(shape, shown_key, record["after"] or record["before"] or {})._asdict()
    if volatile and after is not None:
        record["volatile"] = list(volatile)
    if current is not None:
        record["in_effect"] = in_effect
        record["changed_since"] = differing_fields(shape, after if in_effect else before, stored["now"])
    return record | _masked_changes(shape, record, clear, "after" if in_effect else "before")


def label_of(presenter: Presenting, shape: Shape, row: Row) -> Label:
    key = tuple((_shown(shape, shape.key, row[0]) or {}).values())
    return presenter.record_label(shape, key, _shown(shape, shape.fields, row[2] or row[1]) or {})


def _masked_changes(shape: Shape, record: Json, clear: dict[str, Values | None], in_effect: str) -> Json:
    found: Json = {}
    for name in dict.fromkeys([*record["changed"], *record.get("changed_since", ())]):
        index = shape.fields.index(name)
        sides = {side: (values[index], record[side][name]) for side, values in clear.items() if values is not None}
        if places := changed_secrets(sides, in_effect):
            found.setdefault("changed_secrets", {})[name] = places
            if lines := secret_lines(sides):
                found.setdefault("secret_lines", {})[name] = lines
    return found


def _shown(shape: Shape, names: Sequence[str], values: Values | None) -> Json | None:
    if values is None:
        return None
    named = zip(names, values, strict=True)
    return {name: MASK if name in shape.secret else masked_field(name, value) for name, value in named}
