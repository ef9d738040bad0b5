"""The comparison that every restore makes first, and the sentence that it refuses with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from checkrein.changes.target import Images, Keys
from checkrein.errors import Refused
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.journal.sealing import masked, to_json

KEPT = "Nothing was touched, so that work is kept."
MOST_EXPLAINED = 50
_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Conflict:
    shape: Shape
    key: Key
    expected: Values | None
    current: Values | None
    why: str | None = None
    """What happened to the record, as a clause: "someone deleted it"."""

    @property
    def fields(self) -> list[str]:
        return differing_fields(self.shape, self.expected, self.current)


class ChangedSince(Refused):
    def __init__(
        self, message: str, *, can_merge: bool = False, can_skip: bool = False, conflicts: Sequence[Conflict] = ()
    ) -> None:
        """`conflicts` are the change's own records that stand in the way. A partial undo tries again without them."""
        super().__init__("changed_since", message)
        self.can_merge, self.can_skip, self.conflicts = can_merge, can_skip, conflicts
        self.guess = ""
        """The end of the message, if it guesses at the cause. It goes once the journal shows the cause."""

    def as_json(self, status: str) -> dict[str, object]:
        return super().as_json(status) | {"can_merge": self.can_merge} | ({"can_skip": True} if self.can_skip else {})


def before_images(records: Records) -> Images:
    return {shape: {key: before for key, before, _ in rows} for shape, rows in records.items()}


def after_images(records: Records) -> Images:
    return {shape: {key: after for key, _, after in rows} for shape, rows in records.items()}


def keys_of(images: Images) -> Keys:
    return {shape: list(by_key) for shape, by_key in images.items()}


def differing_fields(shape: Shape, one: Values | None, other: Values | None) -> list[str]:
    """Leaves out the ignored fields. If only one image exists, all the others differ."""
    if one is None or other is None:
        return [] if one is other else [field for field in shape.fields if field not in shape.ignored]
    compared = zip(shape.fields, one, other, strict=True)
    return [field for field, first, second in compared if first != second and field not in shape.ignored]


def find_conflicts(expected: Images, current: Images) -> list[Conflict]:
    conflicts = []
    for shape, images in expected.items():
        found = current.get(shape, {})
        if found == images:
            continue
        for key, image in images.items():
            now = found.get(key)
            if now != image and (now is None or image is None or differing_fields(shape, image, now)):
                conflicts.append(Conflict(shape, key, image, now))
    return conflicts


def record_name(shape: Shape, key: Key) -> str:
    return f"{shape.kind} {to_json(masked(shape.key_object(key)))}"


def describe_conflict(conflict: Conflict, name: str | None = None, actors: Sequence[str] = ()) -> str:
    """`name` is what to call the record. `actors` made the later edits, if the target knows who did."""
    name = name or record_name(conflict.shape, conflict.key)
    who = " and ".join(actors) or "someone"
    if conflict.current is None:
        return f"{who} deleted {name}"
    if conflict.expected is None:
        return f"{who} created {name} again, setting {', '.join(conflict.fields)}"
    return f"{who} changed {', '.join(conflict.fields)} of {name}"


def require_unchanged(
    expected: Images, current: Images, describe: Callable[[Conflict], str] = describe_conflict
) -> None:
    conflicts = find_conflicts(expected, current)
    if conflicts:
        conflicts[:MOST_EXPLAINED] = [replace(one, why=describe(one)) for one in conflicts[:MOST_EXPLAINED]]
        named = "; ".join(str(conflict.why) for conflict in conflicts[:_MOST_NAMED])
        more = f"; and {len(conflicts) - _MOST_NAMED:,} more" if len(conflicts) > _MOST_NAMED else ""
        raise ChangedSince(f"Since then, {named}{more}. {KEPT}", conflicts=conflicts)
